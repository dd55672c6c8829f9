/* stream-wait, and whatever else the host's side alone shows. */
#include "ctl/analysis/process/host.h"
#include "ctl/render/findings/words.h"
#include "ctl/render/host_threads.h"
#include "cubin/demangle.h"

enum {
    LAST_LAUNCHES = 3,
    STREAM_ROW_LIMIT = 8,
};

static struct phrase phrase_stream(uint64_t handle)
{
    return handle <= 2 ? text_format("the default stream")
                       : text_format("stream 0x%" PRIx64, handle);
}

static void add_value_wait(json_object *out, const struct finding *finding, const char *waits)
{
    /* By CUstreamWaitValue_flags. */
    static const char *const conditions[][2] = {{">=", "reach"},
                                                {"==", "equal"},
                                                {"&", "have one of the bits"},
                                                {"nor", "clear a bit outside"}};
    const struct snapshot_wait *wait = finding->wait;
    const char *const *condition = conditions[wait->flags % COUNT_OF(conditions)];
    summarize(out, "%s for the word at 0x%" PRIx64 " to %s %s%s%s", waits, wait->address,
              condition[1], phrase_word(wait->wanted).text,
              wait->current_known ? "; it holds " : "",
              wait->current_known ? phrase_word(wait->current).text : "");
    json_set_hex(out, "value", wait->wanted);
    json_set_text(out, "until", condition[0]);
    if (wait->current_known)
        json_set_hex(out, "current", wait->current);
    set_origin(out, finding, SNAPSHOT_NONE, wait->address);
    advise(out,
           "Find what should write this word, and check that it is not queued behind the wait.");
}

void word_stream_wait(json_object *out, const struct finding *finding)
{
    static const char *const operations[] = {"value", "event", "callback", "semaphore"};
    const struct snapshot_wait *wait = finding->wait;
    struct phrase waits = text_format("%s%s %s", wait->in_graph ? "a graph on " : "",
                                      phrase_stream(wait->stream).text,
                                      finding->role == ROLE_STATE ? "may be waiting" : "waits");
    json_set_text(out, "operation", operations[wait->kind]);
    if (wait->in_graph)
        json_set_boolean(out, "graph", true);
    json_set_text(out, "queued_by", wait->call);
    json_set_hex(out, "stream", wait->stream);
    json_set_hex(out, "address", wait->address);
    if (wait->kind == SNAPSHOT_WAIT_VALUE) {
        add_value_wait(out, finding, waits.text);
    } else if (wait->kind == SNAPSHOT_WAIT_CALLBACK) {
        const char *symbol = finding->function ? finding->function->function : wait->symbol;
        SCOPED_FREE char *name = symbol ? demangle(symbol, DEMANGLE_SHORT) : NULL;
        summarize(out, "%s for the host function %s, which has not returned", waits.text,
                  name ? name : text_format("at 0x%" PRIx64, wait->address).text);
        json_set_text(out, "function", name);
        json_set_integer(out, "running_thread", finding->running_thread);
        add_chain_rows(out, finding->gpu->snapshot,
                       snapshot_thread(finding->gpu->snapshot, finding->running_thread));
        advise(out,
               "Host thread %u runs it. A host function must not call CUDA, or wait for what a "
               "thread that waits for its stream would have to do.",
               finding->running_thread);
    } else if (wait->kind == SNAPSHOT_WAIT_EVENT && wait->source_stream) {
        summarize(out, "%s for an event that %s has not reached", waits.text,
                  phrase_stream(wait->source_stream).text);
        json_set_hex(out, "source_stream", wait->source_stream);
    } else {
        summarize(out, "%s for %s that is signalled from elsewhere", waits.text,
                  wait->kind == SNAPSHOT_WAIT_EVENT ? "an event" : "a semaphore");
    }
    if (wait->in_graph && wait->kind == SNAPSHOT_WAIT_VALUE)
        add_note(out, "This is the graph's first node whose condition does not hold now, as the "
                      "graph was when it was instantiated.");
    if (finding->role == ROLE_CAUSE)
        add_row(out, "host thread %u queued it with %s, %s ago", wait->thread,
                wait->call ? wait->call : "a call",
                text_duration(elapsed(wait->time, finding->gpu->snapshot->time)).text);
}

void add_last_launches(json_object *out, const struct snapshot *snapshot)
{
    json_object *list = add_list(out, "last_launches");
    for (size_t i = snapshot->launches.count;
         i-- > 0 && i + LAST_LAUNCHES >= snapshot->launches.count;) {
        json_object *entry = add_item(list);
        set_demangled(entry, "kernel", snapshot->launches.items[i].kernel);
        json_set_text(entry, "call", snapshot->launches.items[i].call);
        json_set_seconds(entry, "time", snapshot->launches.items[i].time);
        if (snapshot->launches.items[i].site.function)
            json_set(entry, "site", frame_json(&snapshot->launches.items[i].site));
    }
}

struct phrase phrase_launched(const struct snapshot_launch *launch)
{
    if (!launch->kernel)
        return text_format("%s", launch->grid.x ? "a kernel" : "a graph");
    return text_format("%s%s", text_function(launch->kernel).text,
                       text_launch(launch->grid, launch->block).text);
}

static struct phrase phrase_running(const struct snapshot_launch *launch)
{
    return text_format("; %s may be running", phrase_launched(launch).text);
}

/* Gives their number. */
static size_t add_still_streams(json_object *out, const struct snapshot *snapshot)
{
    json_object *list = add_list(out, "still_streams");
    vector_each (stream, &snapshot->streams) {
        if (!stream_stands_still(snapshot, stream))
            continue;
        int64_t still = elapsed(stream->progress, snapshot->time);
        const struct snapshot_launch *launch = host_running_launch(snapshot, stream);
        json_object *entry = add_item(list);
        json_set_hex(entry, "stream", stream->handle);
        json_set_seconds(entry, "still", still);
        if (launch)
            json_set_integer(entry, "launch", launch - snapshot->launches.items);
        if (json_length(list) > STREAM_ROW_LIMIT)
            continue;
        json_object *row = add_row(out, "%s is busy, and has not been seen to move for %s%s",
                                   phrase_stream(stream->handle).text, text_duration(still).text,
                                   launch ? phrase_running(launch).text : "");
        if (launch && launch->site.function)
            json_set_format(row, "where", "launched from %s", phrase_frame(&launch->site).text);
    }
    return json_length(list);
}

static void word_host_look(json_object *out, const struct finding *finding, const char *why)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    bool moving = finding->kind == FINDING_PROGRESSING;
    const struct snapshot_thread *releasing = snapshot_thread(snapshot, snapshot->releasing_thread);
    add_chain_rows(out, snapshot, releasing);
    bool partly = add_still_streams(out, snapshot) > 0;
    struct phrase seen = moving
                             ? text_format("work is finishing%s", partly ? " on some streams" : "")
                             : text_format("no work has been seen to finish for %s",
                                           text_duration(finding->interval).text);
    json_set_seconds(out, moving ? "interval" : "still", finding->interval);
    if (snapshot->look == SNAPSHOT_LOOK_MOVING) {
        summarize(out, "%s, so the GPU was not touched", seen.text);
        advise(out, "`warpspy dump --warps` shows the warps.");
        return;
    }
    if (snapshot->still_since) {
        summarize(out, "%s, and the warps were not read%s%s", seen.text, *why ? ": " : "", why);
        return;
    }
    summarize(out, "%s, and it is not safe to attach%s%s", seen.text, *why ? ": " : "", why);
    if (snapshot->releasing_thread)
        json_set_integer(out, "releasing_thread", snapshot->releasing_thread);
    if (snapshot->releasing_thread && !releasing) {
        advise(out, "The job may be healthy. See what thread %u is doing, or dump again later.",
               snapshot->releasing_thread);
    } else {
        advise(out, "The job may be healthy. Dump again later.");
    }
    add_note(out, "`warpspy dump --force` attaches anyway, and can deadlock a job whose kernel "
                  "waits for later work.");
}

void word_queues(json_object *out, const struct finding *finding)
{
    const struct snapshot *snapshot = finding->gpu->snapshot;
    const char *why = snapshot->unavailable ? snapshot->unavailable : "";
    size_t busy = host_busy_streams(snapshot);
    if (snapshot->look != SNAPSHOT_LOOK_GPU)
        word_host_look(out, finding, why);
    else if (finding->kind == FINDING_PROGRESSING)
        summarize(out,
                  "not stuck: the host keeps launching kernels too short to be caught running");
    else if (finding->gap == GAP_UNREAD)
        summarize(out, "work is queued, but the GPU could not be read%s%s", *why ? ": " : "", why);
    else
        summarize(out, "no warp is resident, yet %s %s unfinished work",
                  text_count(busy, "stream").text, busy == 1 ? "has" : "have");
    add_last_launches(out, snapshot);
}
