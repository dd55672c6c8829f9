/* focus, lanes, bt and regs. */
#include <inttypes.h>
#include <string.h>

#include "ctl/cli/commands/query.h"
#include "ctl/debugger/show.h"
#include "ctl/render/report/frames.h"
#include "ctl/render/text.h"

enum {
    REGISTERS_PER_ROW = 4,
    PREDICATES_PER_ROW = 7,
};

static void print_focus(json_object *result)
{
    json_object *thread = json_get(result, "thread");
    show_thread(result);
    text_print("GPU %" PRId64 ", grid %" PRId64 ", SM %" PRId64 ", slot %" PRId64 ", lane %" PRId64
               ", pc 0x%" PRIx64 "\n",
               json_integer(thread, "device", 0), json_integer(thread, "grid_id", 0),
               json_integer(thread, "sm", 0), json_integer(thread, "slot", 0),
               json_integer(thread, "lane", 0), json_hex(thread, "pc"));
    show_source_line(thread);
}

static json_object *collect_focus(struct query *query, struct error *error)
{
    if (query->at && query->pause) {
        error_set(error, ERROR_STATE, "the GPU is running, so it has no focus: 'pause' it first");
        return NULL;
    }
    json_object *thread = debuggee_call(query->debuggee, "focus", query->at, NULL, error);
    json_object *result = thread ? json_object_new_object() : NULL;
    json_set(result, "thread", thread);
    return result;
}

static bool run_focus(struct invocation *invocation, struct error *error)
{
    return query_run(invocation, collect_focus, NULL, print_focus, error);
}

const struct command command_focus = {
    .name = "focus",
    .summary = "Show the focused thread, or move the focus",
    .options = query_options,
    .run = run_focus,
};

static json_object *describe_lanes(const struct snapshot *snapshot,
                                   const struct snapshot_warp *warp)
{
    SCOPED_SYMBOLIZER struct symbolizer *symbolizer = symbolizer_create(snapshot);
    json_object *lanes = json_object_new_array();
    for (uint32_t lane = 0; lane < WARP_LANES && symbolizer; lane++) {
        if (!(warp->valid_lanes >> lane & 1))
            continue;
        uint64_t pc = snapshot_lane_pc(&snapshot->samples.items[0], warp, lane);
        SCOPED_JSON json_object *frames = json_object_new_array();
        frames_append(symbolizer_cubin(symbolizer, warp->kernel, pc), pc, false, frames);
        json_object *entry = json_push(lanes, json_object_get(json_at(frames, 0)));
        json_set_integer(entry, "lane", lane);
        json_set_dim3(
            entry, "thread",
            dim3_unflatten(warp->first_thread + lane, snapshot->kernels.items[warp->kernel].block));
        json_set_boolean(entry, "active", warp->active_lanes >> lane & 1);
    }
    return lanes;
}

static json_object *collect_lanes(struct query *query, struct error *error)
{
    /* Unlike `focus`, this names a thread without moving the focus to it. */
    SCOPED_JSON json_object *result =
        debuggee_call(query->debuggee, "backtrace", query->at, NULL, error);
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!result || !debuggee_warps(query->debuggee, &snapshot, error))
        return NULL;
    json_object_object_del(result, "frames");
    vector_each (warp, &snapshot.samples.items[0].warps) {
        if (!debuggee_warp_holds(&snapshot, warp, json_get(result, "thread")))
            continue;
        json_set_boolean(result, "divergent", warp->active_lanes != warp->valid_lanes);
        json_set(result, "lanes", describe_lanes(&snapshot, warp));
        return TAKE(result);
    }
    error_set(error, ERROR_NOT_FOUND, "the warp has exited");
    return NULL;
}

/* The lanes from the one at index `first` on that are where it is. */
static uint32_t lanes_like(json_object *lanes, size_t first)
{
    json_object *model = json_at(lanes, first);
    uint32_t mask = 0;
    for (size_t i = first; i < json_length(lanes); i++) {
        json_object *lane = json_at(lanes, i);
        if (json_hex(lane, "pc") == json_hex(model, "pc") &&
            json_boolean(lane, "active") == json_boolean(model, "active"))
            mask |= UINT32_C(1) << json_integer(lane, "lane", 0);
    }
    return mask;
}

static void print_lanes(json_object *result)
{
    show_thread(result);
    json_object *lanes = json_get(result, "lanes");
    struct table table = {0};
    table_row(&table, "LANES\tSTATE\tFIRST THREAD\tPC\tWHERE");
    uint32_t shown = 0;
    for (size_t i = 0; i < json_length(lanes); i++) {
        json_object *lane = json_at(lanes, i);
        if (shown >> json_integer(lane, "lane", 0) & 1)
            continue;
        uint32_t mask = lanes_like(lanes, i);
        shown |= mask;
        table_row(&table, "%s\t%s\t%s\t0x%" PRIx64 "\t%s  %s", text_lanes(mask).text,
                  json_boolean(lane, "active") ? "active" : "diverged",
                  text_index(json_dim3(lane, "thread")).text, json_hex(lane, "pc"),
                  text_function(json_text(lane, "function", NULL)).text, text_source(lane).text);
    }
    if (~shown)
        table_row(&table, "%s\texited or unused", text_lanes(~shown).text);
    table_print(&table, 0, "");
}

static bool run_lanes(struct invocation *invocation, struct error *error)
{
    return query_run(invocation, collect_lanes, NULL, print_lanes, error);
}

const struct command command_lanes = {
    .name = "lanes",
    .summary = "Show where each lane of the focused warp is",
    .options = query_options,
    .run = run_lanes,
};

static json_object *collect_backtrace(struct query *query, struct error *error)
{
    return debuggee_backtrace(query->debuggee, query->at, error);
}

static void print_backtrace(json_object *result)
{
    show_thread(result);
    json_each (frame, json_get(result, "frames"))
        show_frame(frame);
}

static bool run_backtrace(struct invocation *invocation, struct error *error)
{
    return query_run(invocation, collect_backtrace, NULL, print_backtrace, error);
}

const struct command command_bt = {
    .name = "bt",
    .aliases = "backtrace where",
    .summary = "Show the focused thread's call stack, with inlined functions",
    .options = query_options,
    .run = run_backtrace,
};

static bool choose_register(json_object *all, const char *wanted, json_object *chosen,
                            struct error *error)
{
    json_object_object_foreach (all, name, value) {
        if (strcasecmp(name, wanted + (*wanted == '$')) == 0) {
            json_set(chosen, name, json_object_get(value));
            return true;
        }
    }
    return fail(error, ERROR_NOT_FOUND, "this kernel has no register '%s'; 'regs' lists them",
                wanted);
}

static json_object *collect_registers(struct query *query, struct error *error)
{
    SCOPED_JSON json_object *result = debuggee_registers(query->debuggee, query->at, error);
    json_object *all = json_get(result, "registers");
    if (!all || query->invocation->argument_count == 0)
        return TAKE(result);
    SCOPED_JSON json_object *chosen = json_object_new_object();
    for (char **name = query->invocation->arguments; *name; name++) {
        if (!choose_register(all, *name, chosen, error))
            return NULL;
    }
    json_set(result, "registers", TAKE(chosen));
    return TAKE(result);
}

/* Each register file starts a row. */
static void print_registers(json_object *result)
{
    show_thread(result);
    json_object *registers = json_get(result, "registers");
    const char *previous = NULL;
    int column = 0;
    json_object_object_foreach (registers, name, value) {
        (void)value;
        size_t letters = strcspn(name, "0123456789");
        bool predicate = name[letters - 1] == 'P';
        if (previous && (strncmp(previous, name, letters) != 0 ||
                         column == (predicate ? PREDICATES_PER_ROW : REGISTERS_PER_ROW))) {
            text_print("\n");
            column = 0;
        }
        text_print(predicate ? "%s%-4s %" PRIx64 : "%s%-4s 0x%08" PRIx64, column++ ? "    " : "",
                   name, json_hex(registers, name));
        previous = name;
    }
    text_print("\n");
}

static bool run_registers(struct invocation *invocation, struct error *error)
{
    return query_run(invocation, collect_registers, NULL, print_registers, error);
}

const struct command command_regs = {
    .name = "regs",
    .aliases = "registers",
    .arguments = "[NAME]...",
    .summary = "Show registers, uniform registers and predicates",
    .options = query_options,
    .maximum_arguments = COMMAND_MANY,
    .run = run_registers,
};
