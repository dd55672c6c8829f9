/* What a snapshot says when the agent looked at the host's side alone. */
#include "base/clock.h"
#include "ctl/analysis/process/rules.h"

enum {
    ROW_LIMIT = 8
};

/* NULL when none of those that were recorded is unfinished. */
static const struct snapshot_launch *oldest_unfinished(const struct snapshot *snapshot,
                                                       uint64_t stream)
{
    vector_each (launch, &snapshot->launches)
        if (launch->stream == stream && !launch->finished)
            return launch;
    return NULL;
}

static void add_still_stream(json_object *finding, const struct snapshot *snapshot,
                             const struct snapshot_stream *stream)
{
    int64_t still = elapsed(stream->progress, snapshot->time);
    const struct snapshot_launch *launch = oldest_unfinished(snapshot, stream->handle);
    json_object *entry = json_push(json_get(finding, "still_streams"), json_object_new_object());
    json_set_hex(entry, "stream", stream->handle);
    json_set_seconds(entry, "still", still);
    if (launch)
        json_set_integer(entry, "launch", launch - snapshot->launches.items);
    if (json_length(json_get(finding, "details")) == ROW_LIMIT)
        return;
    struct phrase running = {""};
    if (launch && launch->kernel)
        running = text_format("; %s%s may be running", text_function(launch->kernel).text,
                              text_launch(launch->grid, launch->block).text);
    else if (launch)
        running = text_format("; %s may be running", launch->grid.x ? "a kernel" : "a graph");
    finding_row(finding, text_format("%s is busy, and has not been seen to move for %s%s",
                                     phrase_stream(stream->handle).text, text_duration(still).text,
                                     running.text)
                             .text);
}

static void add_refusal(json_object *finding, const struct snapshot *snapshot)
{
    if (snapshot->releasing_thread) {
        json_set_integer(finding, "releasing_thread", snapshot->releasing_thread);
        json_set_format(finding, "advice",
                        "The job may be healthy. See what thread %u is doing, or dump again later.",
                        snapshot->releasing_thread);
    } else {
        json_set_text(finding, "advice", "The job may be healthy. Dump again later.");
    }
    finding_note(finding, "`warpspy dump --force` attaches anyway, and can deadlock a job whose "
                          "kernel waits for later work.");
}

static void report_streams(const struct snapshot *snapshot, struct findings *findings)
{
    bool moving = snapshot->look == SNAPSHOT_LOOK_MOVING;
    int64_t progress = 0;
    vector_each (stream, &snapshot->streams) {
        moving |= stream->moved;
        progress = MAXIMUM(progress, stream->progress);
    }
    int64_t still = progress ? elapsed(progress, snapshot->time) : snapshot->watched;
    json_object *finding =
        finding_add(findings, moving ? "progressing" : "unknown", PRIORITY_PROGRESS);
    json_set(finding, "still_streams", json_object_new_array());
    vector_each (stream, &snapshot->streams)
        if (stream->confirmed_busy && !stream->moved)
            add_still_stream(finding, snapshot, stream);
    struct phrase seen =
        text_format("no work has been seen to finish for %s", text_duration(still).text);
    if (moving) {
        seen = text_format("work is finishing%s",
                           json_length(json_get(finding, "details")) ? " on some streams" : "");
        json_set_text(finding, "evidence", "launches");
        json_set_seconds(finding, "interval", snapshot->watched);
    } else {
        json_set_text(finding, "missing", "gpu");
        json_set_seconds(finding, "still", still);
    }
    if (snapshot->look == SNAPSHOT_LOOK_MOVING) {
        finding_summarize(finding, "%s, so the GPU was not touched", seen.text);
        json_set_text(finding, "advice", "`warpspy dump --warps` shows the warps.");
    } else {
        finding_summarize(finding, "%s, and it is not safe to attach%s%s", seen.text,
                          snapshot->unavailable ? ": " : "",
                          snapshot->unavailable ? snapshot->unavailable : "");
        add_refusal(finding, snapshot);
    }
    add_last_launches(finding, snapshot);
}

void report_host_look(const struct gpu_state *gpu, struct findings *findings)
{
    const struct snapshot *snapshot = gpu->snapshot;
    if (snapshot->look == SNAPSHOT_LOOK_IDLE) {
        json_object *finding = report_idle(findings);
        size_t count = snapshot->launches.count;
        if (count && elapsed(snapshot->launches.items[count - 1].time, snapshot->time) < SECOND)
            finding_note(finding, "It launched work within the last second, so it may only be "
                                  "between two steps.");
        add_last_launches(finding, snapshot);
        return;
    }
    report_streams(snapshot, findings);
    if (snapshot->look == SNAPSHOT_LOOK_REFUSED)
        find_stream_waits(gpu, findings);
}
