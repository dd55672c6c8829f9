/* The top of a report: what is stuck, and why. */
#include "ctl/render/report/print.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/analysis/process/host.h"
#include "ctl/render/describe.h"
#include "ctl/render/ending.h"
#include "ctl/render/host_threads.h"
#include "ctl/render/report/frames.h"
#include "ctl/render/report/report.h"

/* From when a wait that may yet end is called stuck all the same. */
#define STUCK_AFTER (10 * SECOND)

enum {
    FINDINGS_SHOWN = 3,
    ROWS_SHOWN = 4, /* for each finding */
};

static json_object *verdict(json_object *report)
{
    return json_at(json_get(report, "findings"), 0);
}

static bool verdict_is(json_object *report, const char *key, const char *value)
{
    return strcmp(json_text(verdict(report), key, ""), value) == 0;
}

json_object *print_main_kernel(json_object *report)
{
    json_object *largest = json_at(json_get(report, "groups"), 0);
    int64_t index =
        json_integer(verdict(report), "kernel_index", json_integer(largest, "kernel_index", -1));
    return json_at(json_get(report, "kernels"), (size_t)index);
}

json_object *print_main_launch(json_object *report)
{
    return json_at(json_get(report, "launches"),
                   (size_t)json_integer(verdict(report), "launch", -1));
}

static void print_process(json_object *report)
{
    if (json_get(report, "rank"))
        text_print("rank %" PRId64 ", ", json_integer(report, "rank", 0));
    if (json_integer(report, "pid", 0))
        text_print("pid %" PRId64, json_integer(report, "pid", 0));
    else
        text_print("core dump");
    if (json_get(report, "command"))
        text_print(" %s", text_command(json_text(report, "command", NULL)).text);
}

static void print_device(json_object *report, json_object *kernel)
{
    json_each (device, json_get(report, "devices")) {
        int64_t index = json_integer(device, "index", 0);
        if (index != json_integer(kernel, "device", -1))
            continue;
        struct phrase name = describe_word(device, "name");
        size_t maker = strncmp(name.text, "NVIDIA ", strlen("NVIDIA ")) ? 0 : strlen("NVIDIA ");
        text_print(", GPU %" PRId64 " (%s)", index, name.text + maker);
        return;
    }
}

/* 0 with none. */
static int64_t since_launch(json_object *report)
{
    json_object *launches = json_get(report, "launches");
    json_object *last = json_at(launches, json_length(launches) - 1);
    return last ? elapsed(json_seconds(last, "time"), json_seconds(report, "time")) : 0;
}

static void print_state(json_object *report, json_object *kernel)
{
    const char *look = json_text(report, "look", "gpu");
    if (verdict_is(report, "kind", "fault")) {
        text_print("faulted%s", kernel ? " in " : "");
    } else if (verdict_is(report, "kind", "host-deadlock")) {
        bool stuck = json_boolean(verdict(report), "proven") || since_launch(report) >= STUCK_AFTER;
        text_print("%s on the host%s", stuck ? "stuck" : "waiting",
                   kernel ? ", while the GPU is in " : "");
    } else if (verdict_is(report, "kind", "collective-wait")) {
        text_print("waiting for other ranks%s", kernel ? " in " : "");
    } else if (strcmp(look, "idle") == 0) {
        text_print(json_get(report, "sticky_error") ? "a CUDA context has failed"
                                                    : "the GPU is idle");
    } else if (strcmp(look, "gpu") != 0) {
        text_print("%s; the warps were not read",
                   verdict_is(report, "kind", "progressing") ? "running" : "waiting for GPU work");
    } else if (verdict_is(report, "role", "cause")) {
        int64_t length = json_seconds(verdict(report), "waited");
        bool stuck = json_boolean(verdict(report), "proven") || length >= STUCK_AFTER;
        const char *doing = verdict_is(report, "kind", "endless-loop") ? "looping" : "waiting";
        text_print("%s", stuck ? "stuck" : doing);
        if (length >= (stuck ? SECOND : MILLISECOND))
            text_print(" for %s", text_duration(length).text);
        text_print("%s", kernel ? " in " : ", with no warp on the GPU");
    } else if (kernel) {
        bool hit = false;
        json_each (group, json_get(report, "groups"))
            hit |= json_boolean(group, "at_breakpoint");
        bool runs =
            verdict_is(report, "kind", "progressing") || verdict_is(report, "kind", "long-loop");
        const char *state = runs ? "running" : "in";
        text_print("%s ", hit ? "at a breakpoint in" : state);
    } else {
        text_print("%s", json_get(report, "unavailable") ? "the GPU could not be read"
                                                         : "no warp is on the GPU");
    }
}

static void print_headline(json_object *report)
{
    json_object *kernel = print_main_kernel(report);
    print_process(report);
    print_device(report, kernel);
    text_print(": ");
    if (json_get(report, "ended")) {
        text_print("%s\n", ending_state(json_get(report, "ended")).text);
        return;
    }
    print_state(report, kernel);
    if (kernel)
        text_print("%s%s", text_function(json_text(kernel, "name", NULL)).text,
                   text_launch(json_dim3(kernel, "grid"), json_dim3(kernel, "block")).text);
    text_print("\n");
}

/* Gives the number of warps whose places it showed. */
static uint64_t add_rows(struct table *table, json_object *finding, bool full)
{
    json_object *rows = json_get(finding, "details");
    size_t count = json_length(rows);
    size_t shown = full || count <= ROWS_SHOWN + 1 ? count : ROWS_SHOWN;
    const char *summary = json_text(finding, "summary", "");
    uint64_t placed = 0;
    for (size_t i = 0; i < shown; i++) {
        json_object *row = json_at(rows, i);
        json_object *frames = json_get(row, "frames");
        uint64_t warps = json_hex(row, "warps");
        struct phrase text = describe_word(row, "text");
        struct phrase place = {""};
        if (frames)
            place =
                text_format("\t%s\t%s", frames_function(frames).text, frames_chain(frames).text);
        placed += frames ? warps : 0;
        bool is_told = count == 1 && json_get(row, "where") && strstr(summary, text.text);
        if (warps)
            table_row(table, "%" PRIu64 "\twarp%s %s%s", warps, warps == 1 ? "" : "s", text.text,
                      place.text);
        else if (!is_told)
            table_row(table, "\t%s%s", text.text, place.text);
        if (json_get(row, "where"))
            table_row(table, "\t%s%s", is_told ? "" : "  ", describe_word(row, "where").text);
    }
    if (shown < count)
        table_row(table, "\t... and %zu more (--full)", count - shown);
    if (json_get(finding, "launch_site"))
        table_row(table, "\t%s", phrase_launch_sites(finding).text);
    return placed;
}

static const char *label(json_object *finding, bool first)
{
    const char *role = json_text(finding, "role", "");
    if (strcmp(role, "cause") == 0)
        return first ? "Cause: " : "Also: ";
    if (strcmp(role, "victim") == 0)
        return first ? "Wait: " : "Effect: ";
    return first ? "Verdict: " : "Also: ";
}

/* The kind is what to look up in the manual, and what to search a job's logs for. */
static void print_summary(json_object *finding, bool first)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s [%s]", json_text(finding, "summary", ""),
                  json_text(finding, "kind", "unknown"));
    text_paragraph(label(finding, first), buffer_text(&text));
}

/* A note that several findings share is printed once. */
static void print_notes(json_object *notes, json_object *seen)
{
    json_each (note, notes) {
        const char *text = json_object_get_string(note);
        if (text && !json_get(seen, text)) {
            json_set_boolean(seen, text, true);
            text_paragraph("Note: ", text);
        }
    }
}

static uint64_t resident_warps(json_object *report)
{
    uint64_t warps = 0;
    json_each (kernel, json_get(report, "kernels"))
        warps += json_hex(kernel, "warps");
    return warps;
}

/* Gives the number of warps whose places it showed. */
static uint64_t print_findings(json_object *findings, size_t shown, bool full)
{
    uint64_t placed = 0;
    struct table table = {0};
    for (size_t i = 0; i < shown; i++) {
        json_object *finding = json_at(findings, i);
        /* Waiting warps are told best by rows, their own or their cause's; streams by a summary. */
        bool victim = !full && i > 0 && strcmp(json_text(finding, "role", ""), "victim") == 0;
        bool has_warps = json_hex(finding, "warps") > 0;
        if (!victim || !has_warps) {
            table_print(&table, 2, "n");
            print_summary(finding, i == 0);
        }
        if (!victim || has_warps)
            placed += add_rows(&table, finding, full);
    }
    table_print(&table, 2, "n");
    if (shown < json_length(findings))
        text_print("... and %s (--full)\n",
                   text_count(json_length(findings) - shown, "more finding").text);
    return placed;
}

static void print_advice(json_object *report, size_t shown)
{
    json_object *findings = json_get(report, "findings");
    if (json_get(verdict(report), "advice"))
        text_paragraph("Next: ", json_text(verdict(report), "advice", ""));

    SCOPED_JSON json_object *seen = json_object_new_object();
    const char *unavailable = json_text(report, "unavailable", NULL);
    for (size_t i = 0; i < shown; i++) {
        print_notes(json_get(json_at(findings, i), "notes"), seen);
        if (unavailable && strstr(json_text(json_at(findings, i), "summary", ""), unavailable))
            unavailable = NULL;
    }
    print_notes(json_get(report, "notes"), seen);
    if (unavailable && !json_get(report, "ended"))
        text_paragraph("Not read: ", unavailable);
}

void report_print(json_object *report, bool full)
{
    print_headline(report);
    json_object *findings = json_get(report, "findings");
    size_t shown = full ? json_length(findings) : MINIMUM(json_length(findings), FINDINGS_SHOWN);
    bool covered = print_findings(findings, shown, full) == resident_warps(report);
    print_advice(report, shown);
    enum group_detail brief = covered ? GROUPS_NONE : GROUPS_LARGEST;
    print_groups(report, full ? GROUPS_ALL : brief);
    print_host(report, full);
}
