/* Where the warps are. */
#include <inttypes.h>

#include "ctl/render/describe.h"
#include "ctl/render/report/frames.h"
#include "ctl/render/report/print.h"

enum {
    KERNELS_SHOWN = 3,
    ROWS_SHOWN = 8, /* for all kernels together */
};

static void print_kernel(json_object *report, json_object *kernel, bool full)
{
    text_print("%s%s", text_function(json_text(kernel, "name", NULL)).text,
               text_launch(json_dim3(kernel, "grid"), json_dim3(kernel, "block")).text);
    if (json_length(json_get(report, "devices")) > 1)
        text_print(" on GPU %" PRId64, json_integer(kernel, "device", 0));
    text_print(": %s in %" PRId64 " of %s", text_count(json_hex(kernel, "warps"), "warp").text,
               json_integer(kernel, "resident_blocks", 0),
               text_count(json_hex(kernel, "total_blocks"), "block").text);
    if (full)
        text_print(", %s a thread, %s shared a block",
                   text_count(json_hex(kernel, "registers"), "register").text,
                   text_size(json_hex(kernel, "shared_bytes")).text);
    text_print("\n");
}

static struct phrase remark(json_object *group)
{
    json_object *example = json_get(group, "example");
    const char *state = json_boolean(group, "polling") ? "polling, " : "";
    if (json_boolean(group, "at_breakpoint"))
        state = "at a breakpoint, ";
    struct phrase block = text_index(json_dim3(example, "block"));
    if (json_hex(group, "warps") == 1)
        return text_format("%swarp %" PRIu64 " of block %s", state, json_hex(example, "warp"),
                           block.text);
    if (json_hex(group, "blocks") == 1)
        return text_format("%sin block %s", state, block.text);
    return text_format("%sin %" PRIu64 " blocks", state, json_hex(group, "blocks"));
}

/* Gives the number of rows that it added. */
static size_t add_group(struct table *table, json_object *group)
{
    json_object *frames = json_get(group, "frames");
    json_object *elsewhere = json_get(group, "elsewhere");
    uint64_t warps = json_hex(group, "warps");
    table_row(table, "%" PRIu64 "\twarp%s\t%s\t%s\t%s", warps, warps == 1 ? "" : "s",
              frames_function(frames).text, frames_chain(frames).text, remark(group).text);
    if (json_length(elsewhere) == 0)
        return 1;
    json_object *branch = json_at(elsewhere, 0);
    frames = json_get(branch, "frames");
    table_row(table, "\t\t%s\t%s\t%" PRIu64 " of %s lanes%s", frames_function(frames).text,
              frames_chain(frames).text, json_hex(branch, "lanes"), warps == 1 ? "its" : "their",
              json_length(elsewhere) > 1 ? ", and more elsewhere" : "");
    return 2;
}

static void print_brief_groups(json_object *report, size_t kernel, size_t limit)
{
    struct table table = {0};
    size_t rows = 0;
    uint64_t hidden_warps = 0;
    uint64_t hidden_groups = 0;
    json_each (group, json_get(report, "groups")) {
        if (json_hex(group, "kernel_index") != kernel)
            continue;
        if (rows < limit || (json_boolean(group, "at_breakpoint") && rows < 2 * limit)) {
            rows += add_group(&table, group);
        } else {
            hidden_warps += json_hex(group, "warps");
            hidden_groups++;
        }
    }
    if (hidden_groups)
        table_row(&table, "%" PRIu64 "\twarp%s\tat %s (--full)", hidden_warps,
                  hidden_warps == 1 ? "" : "s", text_count(hidden_groups, "other place").text);
    table_print(&table, 2, "n");
}

static void print_frames(json_object *frames, int indent)
{
    struct table table = {0};
    json_each (frame, frames) {
        struct phrase source = text_source(frame);
        if (json_get(frame, "file"))
            source = text_format("%s:%" PRIu64, describe_word(frame, "file").text,
                                 json_hex(frame, "line"));
        table_row(&table, "0x%" PRIx64 "\t%s\t%s%s", json_hex(frame, "pc"),
                  text_function(json_text(frame, "function", NULL)).text, source.text,
                  json_boolean(frame, "inlined") ? " (inlined)" : "");
    }
    table_print(&table, indent, "");
}

static void print_full_groups(json_object *report, size_t kernel)
{
    json_each (group, json_get(report, "groups")) {
        if (json_hex(group, "kernel_index") != kernel)
            continue;
        text_print("  %s (%s), %s\n", text_count(json_hex(group, "warps"), "warp").text,
                   text_count(json_hex(group, "lanes"), "lane").text, remark(group).text);
        print_frames(json_get(group, "frames"), 4);
        json_each (branch, json_get(group, "elsewhere")) {
            text_print("    and %s at\n", text_count(json_hex(branch, "lanes"), "lane").text);
            print_frames(json_get(branch, "frames"), 6);
        }
    }
}

void print_groups(json_object *report, enum group_detail detail)
{
    bool full = detail == GROUPS_ALL;
    json_object *kernels = json_get(report, "kernels");
    size_t resident = 0;
    json_each (kernel, kernels)
        resident += json_hex(kernel, "warps") > 0;
    size_t wanted = full ? resident : MINIMUM(resident, KERNELS_SHOWN);
    if (wanted)
        text_print("\n");

    /* Starts from the kernel that the verdict is about. */
    size_t first = 0;
    while (first < json_length(kernels) && json_at(kernels, first) != print_main_kernel(report))
        first++;
    for (size_t i = 0, shown = 0; shown < wanted; i++) {
        size_t index = (first + i) % json_length(kernels);
        if (json_hex(json_at(kernels, index), "warps") == 0)
            continue;
        print_kernel(report, json_at(kernels, index), full);
        if (full)
            print_full_groups(report, index);
        else if (detail == GROUPS_LARGEST)
            print_brief_groups(report, index, ROWS_SHOWN / wanted);
        shown++;
    }
    if (wanted < resident)
        text_print("... and %s (--full)\n", text_count(resident - wanted, "more kernel").text);
}
