#include <string.h>

#include "ctl/render/host_threads.h"
#include "ctl/render/job/job.h"
#include "ctl/render/report/frames.h"
#include "ctl/render/report/report.h"

enum {
    BRIEF_FINDINGS = 3,
    BRIEF_ROWS = 4,
    BRIEF_STATES = 8,
    BRIEF_WAITS = 5,
    BRIEF_FRAMES = 12,
    CELL_WIDTH = 110,
};

static size_t shown(json_object *array, size_t brief, bool full)
{
    return full ? json_length(array) : MINIMUM(json_length(array), brief);
}

static void print_notes(json_object *notes, const char *indent)
{
    json_each (note, notes)
        text_print("%sNote: %s\n", indent, json_object_get_string(note));
}

static const char *lead_of(json_object *finding)
{
    if (strcmp(json_text(finding, "role", ""), "cause") == 0)
        return "Cause";
    if (json_boolean(finding, "unproven"))
        return "Suspect";
    return json_boolean(finding, "may_end") ? "Wait" : "State";
}

static void print_waits(json_object *waits, bool full)
{
    size_t count = shown(waits, BRIEF_WAITS, full);
    for (size_t i = 0; i < count; i++)
        text_print("  %s\n", json_text(json_at(waits, i), "text", ""));
    if (count < json_length(waits))
        text_print("  ... and %s (--full)\n",
                   text_count(json_length(waits) - count, "more wait").text);
}

/* The frames that all ranks share are left out, but for the last. */
static void print_stacks(json_object *stacks, bool full)
{
    size_t first = 0;
    while (!full &&
           json_hex(json_at(stacks, first + 1), "count") == json_hex(json_at(stacks, 0), "count") &&
           json_hex(json_at(stacks, first + 1), "depth") == first + 1 &&
           first + 1 < json_length(stacks))
        first++;
    for (size_t i = first + 1; i < json_length(stacks); i++)
        first = MINIMUM(first, json_hex(json_at(stacks, i), "depth"));
    size_t end = full ? json_length(stacks) : MINIMUM(json_length(stacks), first + BRIEF_FRAMES);
    struct table table = {0};
    for (size_t i = first; i < end; i++) {
        json_object *node = json_at(stacks, i);
        table_row(&table, "%*s%s\t%s", 2 * (int)(json_hex(node, "depth") - first), "",
                  phrase_json_frame(node).text,
                  text_fit(json_text(node, "label", ""), CELL_WIDTH).text);
    }
    if (end < json_length(stacks))
        table_row(&table, "... (--full)");
    if (end)
        text_print("\nStacks:\n");
    table_print(&table, 2, "");
}

/* `waits` are told after the first finding. */
static void print_finding(json_object *finding, bool first, json_object *waits, bool full)
{
    text_print("%s (%s): %s.\n", first ? lead_of(finding) : "Also", json_text(finding, "kind", ""),
               json_text(finding, "summary", ""));
    json_object *details = json_get(finding, "details");
    for (size_t i = 0; i < shown(details, first ? BRIEF_ROWS : 0, full); i++) {
        json_object *row = json_at(details, i);
        uint64_t warps = json_hex(row, "warps");
        json_object *frames = json_get(row, "frames");
        text_print("  %s%s%s", warps > 0 ? text_count(warps, "warp").text : "",
                   warps > 0 ? " " : "", json_text(row, "text", ""));
        if (json_length(frames))
            text_print("  %s  %s", frames_function(frames).text, frames_chain(frames).text);
        text_print("\n");
        if (json_get(row, "where"))
            text_print("    %s\n", json_text(row, "where", ""));
    }
    if (!first && !full)
        return;
    if (json_get(finding, "launch_site"))
        text_print("  %s\n", phrase_launch_sites(finding).text);
    print_waits(first ? waits : NULL, full);
    print_notes(json_get(finding, "notes"), "  ");
    if (json_get(finding, "advice"))
        text_print("  Next: %s\n", json_text(finding, "advice", ""));
}

static bool is_bystander(json_object *state)
{
    return strcmp(json_text(state, "activity", ""), "bystander") == 0;
}

static void print_states(json_object *states, bool full)
{
    size_t count = json_length(states);
    size_t limit = shown(states, BRIEF_STATES, full);
    struct table table = {0};
    table_row(&table, "COUNT\tRANKS\tSTATE\tHOSTS");
    for (size_t i = 0; i < count; i++) {
        /* The last is what the others are compared with. */
        if (i + 1 >= limit && i + 1 < count) {
            if (i + 1 == limit)
                table_row(&table, "\t...\t%zu more states (--full shows them)", count - limit);
            continue;
        }
        json_object *state = json_at(states, i);
        table_row(&table, "%zu\t%s\t%s\t%s", (size_t)json_integer(state, "count", 0),
                  text_fit(json_text(state, "label", ""), CELL_WIDTH).text,
                  text_fit(json_text(state, "summary", ""), CELL_WIDTH).text,
                  text_fit(json_text(state, "hosts", ""), CELL_WIDTH).text);
    }
    table_print(&table, 2, "r");
}

static bool is_example(json_object *states, size_t index, bool full)
{
    json_object *own = json_at(json_get(json_get(json_at(states, 0), "report"), "findings"), 0);
    bool only_waits = strcmp(json_text(own, "kind", ""), "collective-wait") == 0;
    return full || (index == 0 && json_boolean(json_at(states, 0), "odd") && !only_waits);
}

/* The notes of the reports that are not printed, each once. */
static void print_rank_notes(json_object *states, bool full)
{
    SCOPED_JSON json_object *seen = json_object_new_object();
    for (size_t i = 0; i < json_length(states); i++) {
        if (is_bystander(json_at(states, i)))
            continue;
        json_each (note, json_get(json_get(json_at(states, i), "report"), "notes")) {
            const char *text = json_object_get_string(note);
            if (!text || json_get(seen, text))
                continue;
            json_set_boolean(seen, text, true);
            if (!is_example(states, i, full))
                text_print("Note on %s: %s\n", json_text(json_at(states, i), "label", ""), text);
        }
    }
}

/* The first odd rank's own report tells the rest of the story. */
static void print_examples(json_object *states, bool full)
{
    for (size_t i = 0; i < json_length(states); i++) {
        json_object *state = json_at(states, i);
        if (!json_get(state, "report") || !is_example(states, i, full))
            continue;
        text_print("\n");
        report_print(json_get(state, "report"), full);
    }
}

void job_print(json_object *report, bool full)
{
    json_object *findings = json_get(report, "findings");
    json_object *states = json_get(report, "states");
    int64_t processes =
        json_integer(report, "processes", 0) - json_integer(report, "bystanders", 0);
    text_print("%zu process%s", (size_t)processes, processes == 1 ? "" : "es");
    if (json_get(report, "world_size"))
        text_print(" of a job of %s", text_count(json_hex(report, "world_size"), "rank").text);
    SCOPED_JSON json_object *listed = json_object_new_array();
    json_each (state, states)
        if (listed && (full || !is_bystander(state)))
            json_push(listed, json_object_get(state));
    text_print(", in %s", text_count(json_length(listed), "state").text);
    size_t bystanders = (size_t)json_hex(report, "bystanders");
    if (bystanders)
        text_print("; %zu more %s idle and no rank", bystanders, bystanders == 1 ? "is" : "are");
    text_print("\n");
    for (size_t i = 0; i < shown(findings, BRIEF_FINDINGS, full); i++)
        print_finding(json_at(findings, i), i == 0, json_get(report, "waits"), full);
    text_print("\n");
    print_states(listed, full);
    if (full || (json_length(json_get(report, "waits")) == 0 &&
                 json_boolean(json_at(json_get(report, "stacks"), 0), "odd")))
        print_stacks(json_get(report, "stacks"), full);
    print_notes(json_get(report, "notes"), "");
    print_rank_notes(states, full);
    print_examples(states, full);
}
