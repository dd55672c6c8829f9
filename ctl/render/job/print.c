#include <string.h>

#include "ctl/render/job/job.h"
#include "ctl/render/report/frames.h"
#include "ctl/render/report/report.h"

enum {
    BRIEF_FINDINGS = 3,
    BRIEF_ROWS = 4,
    BRIEF_STATES = 8,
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

static void print_finding(json_object *finding, bool first, bool full)
{
    bool cause = strcmp(json_text(finding, "role", ""), "cause") == 0;
    const char *lead = cause ? "Cause" : "State";
    text_print("%s (%s): %s.\n", first ? lead : "Also", json_text(finding, "kind", ""),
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
    }
    if (!first && !full)
        return;
    print_notes(json_get(finding, "notes"), "  ");
    if (json_get(finding, "advice"))
        text_print("  Next: %s\n", json_text(finding, "advice", ""));
}

static void print_states(json_object *states, bool full)
{
    size_t count = json_length(states);
    size_t limit = shown(states, BRIEF_STATES, full);
    struct table table = {0};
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
    return full || (index == 0 && json_boolean(json_at(states, 0), "odd"));
}

/* The notes of the reports that are not printed, each once. */
static void print_rank_notes(json_object *states, bool full)
{
    SCOPED_JSON json_object *seen = json_object_new_object();
    for (size_t i = 0; i < json_length(states); i++) {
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
    int64_t processes = json_integer(report, "processes", 0);
    text_print("%zu process%s", (size_t)processes, processes == 1 ? "" : "es");
    if (json_get(report, "world_size"))
        text_print(" of a job of %s", text_count(json_hex(report, "world_size"), "rank").text);
    text_print(", in %s\n", text_count(json_length(states), "state").text);
    for (size_t i = 0; i < shown(findings, BRIEF_FINDINGS, full); i++)
        print_finding(json_at(findings, i), i == 0, full);
    text_print("\n");
    print_states(states, full);
    print_notes(json_get(report, "notes"), "");
    print_rank_notes(states, full);
    print_examples(states, full);
}
