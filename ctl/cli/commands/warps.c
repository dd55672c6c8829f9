/* `warps`: a row for each resident warp. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "ctl/analysis/groups.h"
#include "ctl/cli/command.h"
#include "ctl/render/describe.h"
#include "ctl/render/report/frames.h"
#include "ctl/sources/input.h"
#include "cubin/demangle.h"

#define ANY UINT64_MAX

enum {
    ROWS_SHOWN = 64
};

struct filter {
    const char *kernel;
    bool by_block;
    struct dim3 block;
    uint64_t warp;
    uint64_t device;
    uint64_t sm;
    uint64_t group;
    bool divergent;
    uint64_t count;
};

struct lister {
    const struct snapshot *snapshot;
    struct symbolizer *symbolizer;
    const struct grouping *grouping;
    json_object *cache; /* thousands of warps share a few names and places */
};

static bool read_filter(const struct invocation *invocation, struct filter *filter,
                        struct error *error)
{
    *filter = (struct filter){
        .kernel = invocation_text(invocation, "kernel"),
        .by_block = invocation_flag(invocation, "block"),
        .warp = ANY,
        .device = ANY,
        .sm = ANY,
        .group = ANY,
        .divergent = invocation_flag(invocation, "divergent"),
        .count = invocation->json || invocation_flag(invocation, "all") ? ANY : ROWS_SHOWN,
    };
    return invocation_index(invocation, "block", &filter->block, error) &&
           invocation_unsigned(invocation, "warp", 0, UINT32_MAX, &filter->warp, error) &&
           invocation_unsigned(invocation, "device", 0, UINT32_MAX, &filter->device, error) &&
           invocation_unsigned(invocation, "sm", 0, UINT32_MAX, &filter->sm, error) &&
           invocation_unsigned(invocation, "group", 0, UINT32_MAX, &filter->group, error) &&
           invocation_unsigned(invocation, "count", 1, UINT32_MAX, &filter->count, error);
}

static json_object *kernel_name(const struct lister *lister, uint32_t kernel)
{
    struct phrase key = text_format("%u", kernel);
    json_object *known = json_get(lister->cache, key.text);
    if (known)
        return known;
    const char *symbol = symbolizer_kernel_symbol(lister->symbolizer, kernel);
    SCOPED_FREE char *name = demangle(symbol ? symbol : "?", DEMANGLE_SHORT);
    return json_set(lister->cache, key.text, json_new_text(name));
}

static json_object *frames_at(const struct lister *lister, uint32_t kernel, uint64_t pc)
{
    struct phrase key = text_format("%u %" PRIx64, kernel, pc);
    json_object *frames = json_get(lister->cache, key.text);
    if (!frames) {
        frames = json_set(lister->cache, key.text, json_object_new_array());
        frames_append_stack(lister->symbolizer, kernel, pc, NULL, frames);
    }
    return frames;
}

static bool fits(uint64_t wanted, uint64_t value)
{
    return wanted == ANY || wanted == value;
}

static bool matches(const struct lister *lister, const struct filter *filter, uint32_t index)
{
    const struct snapshot_sample *sample = lister->snapshot->samples.items;
    const struct snapshot_warp *warp = &sample->warps.items[index];
    if ((filter->by_block && !dim3_equal(filter->block, warp->block)) ||
        !fits(filter->warp, warp->first_thread / WARP_LANES) || !fits(filter->sm, warp->sm) ||
        !fits(filter->device, lister->snapshot->kernels.items[warp->kernel].device) ||
        !fits(filter->group, lister->grouping->group_of_warp[index]) ||
        (filter->divergent && snapshot_lanes_at(sample, warp, warp->pc) == warp->valid_lanes))
        return false;
    if (!filter->kernel)
        return true;
    const char *symbol = symbolizer_kernel_symbol(lister->symbolizer, warp->kernel);
    const char *name = json_object_get_string(kernel_name(lister, warp->kernel));
    return symbol && name &&
           (strcasestr(name, filter->kernel) || strcmp(symbol, filter->kernel) == 0 ||
            fnmatch(filter->kernel, name, FNM_CASEFOLD) == 0);
}

static void add_place(const struct lister *lister, const struct snapshot_warp *warp, uint64_t pc,
                      json_object *entry)
{
    json_set_hex(entry, "pc", pc);
    json_set_hex(entry, "lanes", snapshot_lanes_at(lister->snapshot->samples.items, warp, pc));
    json_set(entry, "frames", json_object_get(frames_at(lister, warp->kernel, pc)));
}

static json_object *warp_json(const struct lister *lister, uint32_t index)
{
    const struct snapshot_sample *sample = lister->snapshot->samples.items;
    const struct snapshot_warp *warp = &sample->warps.items[index];
    const struct snapshot_kernel *kernel = &lister->snapshot->kernels.items[warp->kernel];
    json_object *entry = json_object_new_object();
    json_set(entry, "kernel", json_object_get(kernel_name(lister, warp->kernel)));
    json_set_integer(entry, "grid_id", (int64_t)kernel->grid_id);
    json_set_dim3(entry, "block", warp->block);
    json_set_integer(entry, "warp", warp->first_thread / WARP_LANES);
    json_set_dim3(entry, "thread", dim3_unflatten(warp->first_thread, kernel->block));
    json_set_integer(entry, "device", kernel->device);
    json_set_integer(entry, "sm", warp->sm);
    json_set_integer(entry, "slot", warp->slot);
    json_set_integer(entry, "group", lister->grouping->group_of_warp[index]);
    json_set_hex(entry, "valid_lanes", warp->valid_lanes);
    json_set_hex(entry, "active_lanes", warp->active_lanes);
    json_set_boolean(entry, "at_breakpoint", warp->at_breakpoint);
    add_place(lister, warp, warp->pc, entry);
    json_object *elsewhere = json_set(entry, "elsewhere", json_object_new_array());
    for (uint32_t rest = warp->valid_lanes & ~snapshot_lanes_at(sample, warp, warp->pc); rest;) {
        uint64_t pc = snapshot_lane_pc(sample, warp, (uint32_t)__builtin_ctz(rest));
        add_place(lister, warp, pc, json_push(elsewhere, json_object_new_object()));
        rest &= ~snapshot_lanes_at(sample, warp, pc);
    }
    return entry;
}

static void list_warps(const struct lister *lister, const struct filter *filter,
                       json_object *result)
{
    const struct snapshot *snapshot = lister->snapshot;
    size_t total = snapshot->samples.count ? snapshot->samples.items[0].warps.count : 0;
    json_object *list = json_object_new_array();
    uint64_t matched = 0;
    for (size_t i = 0; i < total; i++) {
        uint32_t index = lister->grouping->grid_order[i];
        if (matches(lister, filter, index) && matched++ < filter->count)
            json_push(list, warp_json(lister, index));
    }
    json_set_integer(result, "total", (int64_t)total);
    json_set_integer(result, "matched", (int64_t)matched);
    json_set(result, "warps", list);
}

static void add_row(struct table *table, const char *identity, json_object *place, const char *mark)
{
    json_object *frames = json_get(place, "frames");
    table_row(table, "%s\t%s\t0x%" PRIx64 "\t%s\t%s%s", identity,
              text_lanes((uint32_t)json_hex(place, "lanes")).text, json_hex(place, "pc"),
              frames_function(frames).text, frames_chain(frames).text, mark);
}

static void print_warps(json_object *result)
{
    struct table table = {0};
    json_object *previous = NULL;
    json_each (warp, json_get(result, "warps")) {
        if (!previous || json_hex(previous, "grid_id") != json_hex(warp, "grid_id") ||
            json_hex(previous, "device") != json_hex(warp, "device")) {
            table_print(&table, 2, "lrrr");
            text_print("%s, grid %" PRId64 " on GPU %" PRIu64 ":\n",
                       text_function(json_text(warp, "kernel", NULL)).text,
                       json_integer(warp, "grid_id", 0), json_hex(warp, "device"));
            table_row(&table, "BLOCK\tWARP\tSM\tSLOT\tLANES\tPC\tFUNCTION\tPLACE");
        }
        struct phrase identity = text_format(
            "%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64, text_index(json_dim3(warp, "block")).text,
            json_hex(warp, "warp"), json_hex(warp, "sm"), json_hex(warp, "slot"));
        add_row(&table, identity.text, warp,
                json_boolean(warp, "at_breakpoint") ? " (breakpoint)" : "");
        json_each (branch, json_get(warp, "elsewhere"))
            add_row(&table, "\t\t\t", branch, "");
        previous = warp;
    }
    table_print(&table, 2, "lrrr");
    uint64_t hidden = json_hex(result, "matched") - json_length(json_get(result, "warps"));
    if (hidden)
        text_print("... and %s (--all, or a filter)\n", text_count(hidden, "more warp").text);
    else if (json_hex(result, "total") == 0)
        text_print("No warp is on the GPU\n");
    else if (!previous)
        text_print("None of the %s matches\n", text_count(json_hex(result, "total"), "warp").text);
}

static bool capture(struct invocation *invocation, struct snapshot *snapshot, struct error *error)
{
    if (invocation->argument_count)
        return input_load(invocation->arguments[0], snapshot, error) &&
               client_require_warps(snapshot, error);
    struct client *client = invocation_client(invocation, error);
    return client && client_warps(client, 1, 0, invocation->deadline, snapshot, error);
}

static bool run_warps(struct invocation *invocation, struct error *error)
{
    struct filter filter;
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!read_filter(invocation, &filter, error) || !capture(invocation, &snapshot, error))
        return false;
    SCOPED_SYMBOLIZER struct symbolizer *symbolizer = symbolizer_create(&snapshot);
    SCOPED(grouping_deinit) struct grouping grouping = {0};
    SCOPED_JSON json_object *cache = json_object_new_object();
    SCOPED_JSON json_object *result = json_object_new_object();
    if (!symbolizer || !grouping_build(&snapshot, symbolizer, &grouping, NULL))
        return fail_memory(error);
    list_warps(&(struct lister){&snapshot, symbolizer, &grouping, cache}, &filter, result);
    invocation_print(invocation, result, print_warps);
    return true;
}

const struct command command_warps = {
    .name = "warps",
    .arguments = "[FILE]",
    .summary = "List resident warps and their lanes, live or from a snapshot",
    .details = "WARP is the warp's number in its block (threadIdx / 32); SLOT is the hardware's.\n"
               "A divergent warp has a row for each place, its active lanes first.",
    .options =
        (const struct command_option[]){
            {"kernel", 'k', "NAME", "only kernels whose names contain this, or match a pattern"},
            {"block", 0, "X[,Y,Z]", "only this block"},
            {"warp", 0, "N", "only this warp of each block"},
            {"device", 0, "N", "only this GPU"},
            {"sm", 0, "N", "only this SM"},
            {"group", 0, "N", "only this of the report's groups; 0 is the largest"},
            {"divergent", 0, NULL, "only warps whose lanes are in different places"},
            {"count", 'n', "N", "at most this many (default 64; with --json, all)"},
            {"all", 'a', NULL, "every one that matches"},
            COMMAND_FORCE_OPTION,
            {0},
        },
    .maximum_arguments = 1,
    .run = run_warps,
};
