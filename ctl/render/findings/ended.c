/* ended: what a dead process was at, where no finding names a cause. */
#include "base/clock.h"
#include "ctl/analysis/process/host.h"
#include "ctl/render/describe.h"
#include "ctl/render/findings/words.h"
#include "ctl/render/host_threads.h"

enum {
    STREAM_ROW_LIMIT = 3
};

bool finding_yields_to_end(const struct finding *finding)
{
    return finding->gpu->snapshot->ended &&
           (finding->kind == FINDING_IDLE || finding->kind == FINDING_PROGRESSING ||
            (finding->kind == FINDING_UNKNOWN && !finding->kernel));
}

static void add_unfinished(json_object *out, const struct snapshot *snapshot)
{
    size_t rows = 0;
    vector_each (stream, &snapshot->streams) {
        const struct snapshot_launch *launch = host_running_launch(snapshot, stream);
        if (!launch || ++rows > STREAM_ROW_LIMIT)
            continue;
        json_object *row = add_row(out, "on %s, the first launch not known to have finished is %s",
                                   describe_stream(stream->handle).text,
                                   launch->kernel ? text_function(launch->kernel).text : "a graph");
        json_set_integer(row, "launch", launch - snapshot->launches.items);
    }
}

void word_ended(json_object *out, const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    int64_t still = snapshot->still_since ? elapsed(snapshot->still_since, snapshot->time) : 0;
    const char *work = "work that was not known to have finished";
    if (finding->kind == FINDING_IDLE)
        work = "nothing queued on the GPU";
    else if (!snapshot->sticky_error && finding->kind != FINDING_PROGRESSING &&
             host_busy_streams(snapshot))
        work = "work unfinished on the GPU";
    json_set_seconds(out, "still", still);
    struct phrase state =
        still >= 2 * SECOND
            ? text_format("it had stood still for %s when it ended", text_duration(still).text)
            : text_format("it ended");
    struct host_chain chain = host_chain_from(snapshot, host_leading_thread(snapshot));
    if (chain.count == 0) {
        summarize(out, "%s, with %s", state.text, work);
    } else {
        const struct host_wait *last = &chain.waits[chain.count - 1];
        const struct snapshot_frame *site = host_user_frame(last->thread, NULL);
        summarize(out, "%s, with %s; %s was last seen %s%s%s", state.text, work,
                  phrase_thread(snapshot, last->thread).text, phrase_wait(last).text,
                  site ? ", at " : "", site ? phrase_frame(site).text : "");
        json_set_integer(out, "host_thread", last->thread->id);
        json_set(out, "site", site ? frame_json(site) : NULL);
        add_chain_rows(out, snapshot, chain.waits[0].thread);
    }
    if (!snapshot->sticky_error)
        add_unfinished(out, snapshot);
    if (snapshot->ended == SNAPSHOT_END_KILLED)
        advise(out, "The launcher's log has the signal, and `dmesg` says whether memory ran out.");
    int64_t age = snapshot->stacks_time ? elapsed(snapshot->stacks_time, snapshot->time) : 0;
    if (age >= SECOND && chain.count)
        add_note(out, "The stacks were read %s before the end.", text_duration(age).text);
}
