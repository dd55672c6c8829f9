/* stream-wait and idle: what the host side says when no warp is to blame. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "ctl/analysis/process/address.h"
#include "ctl/analysis/process/rules.h"
#include "cubin/demangle.h"

enum {
    FINDING_LIMIT = 8,
    LAST_LAUNCHES = 3,
    CONDITION_MASK = 3,
    RHYTHM_LAUNCHES = 256,
    RHYTHM_PAUSES = 4,
};

#define RECENTLY SECOND
#define LONGEST_TICK (10 * MILLISECOND) /* for which launches in a burst share one time */

/* CUstreamWaitValue_flags */
enum condition {
    CONDITION_AT_LEAST,
    CONDITION_EQUAL,
    CONDITION_AND,
    CONDITION_NOR,
};

static bool is_satisfied(const struct snapshot_wait *wait)
{
    bool wide = wait->width == sizeof(uint64_t);
    uint64_t mask = wide ? UINT64_MAX : UINT32_MAX;
    uint64_t lead = wait->current - wait->wanted;
    switch (wait->flags & CONDITION_MASK) {
    case CONDITION_AT_LEAST:
        return (lead & mask) <= mask / 2;
    case CONDITION_EQUAL:
        return (lead & mask) == 0;
    case CONDITION_AND:
        return wait->current & wait->wanted & mask;
    default:
        return ~(wait->current | wait->wanted) & mask;
    }
}

static bool is_busy(const struct snapshot *snapshot, uint64_t handle)
{
    vector_each (stream, &snapshot->streams)
        if (stream->handle == handle && stream->confirmed_busy)
            return true;
    return false;
}

/* The host's side is read before the GPU is stopped, and short kernels end meanwhile. A host that
 * was still launching shows by a launch that has run since, or by its rhythm: the latest pause is
 * no longer than several before it. */
static bool is_still_launching(const struct snapshot *snapshot)
{
    const struct snapshot_launch *launches = snapshot->launches.items;
    size_t count = snapshot->launches.count;
    if (count > 0 && launches[count - 1].finished && launches[count - 1].time > snapshot->time)
        return true;
    if (count == 0 || snapshot->samples.count < 2)
        return false;
    int64_t pause = elapsed(launches[count - 1].time, snapshot->time);
    if (count > 1 && launches[count - 1].time == launches[count - 2].time)
        pause -= LONGEST_TICK;
    size_t as_long = 0;
    for (size_t i = count - 1; i > 0 && count - i <= RHYTHM_LAUNCHES; i--)
        as_long += elapsed(launches[i - 1].time, launches[i].time) >= pause / 2;
    return pause < MILLISECOND || (pause < RECENTLY && as_long >= RHYTHM_PAUSES);
}

/* Whether the last launch is still queued, and its thread had gone on to a call that may wait. */
static bool is_launcher_held_up(const struct snapshot *snapshot)
{
    const struct snapshot_launch *last = &snapshot->launches.items[snapshot->launches.count - 1];
    vector_each (call, &snapshot->calls)
        if (call->thread == last->thread && call->since > last->time)
            return !last->finished && is_busy(snapshot, last->stream);
    return false;
}

/* A recorded wait may have ended long ago, so the stream must be shown to be held. */
static bool holds_stream(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    vector_each (stream, &snapshot->streams)
        if (stream->handle == wait->stream && stream->moved && snapshot->look != SNAPSHOT_LOOK_GPU)
            return false;
    if (elapsed(wait->time, snapshot->time) < RECENTLY && is_still_launching(snapshot) &&
        !is_launcher_held_up(snapshot))
        return false;
    if (wait->kind == SNAPSHOT_WAIT_CALLBACK)
        return wait->running_thread != 0;
    if (wait->kind == SNAPSHOT_WAIT_VALUE && wait->current_known)
        return !is_satisfied(wait) &&
               (is_busy(snapshot, wait->stream) || snapshot->calls.count > 0);
    if (wait->kind == SNAPSHOT_WAIT_EVENT && wait->source_stream &&
        (wait->source_stream == wait->stream || !is_busy(snapshot, wait->source_stream)))
        return false;
    return is_busy(snapshot, wait->stream);
}

static bool is_first_in_stream(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    for (const struct snapshot_wait *earlier = wait; earlier-- > snapshot->waits.items;)
        if (earlier->stream == wait->stream && holds_stream(snapshot, earlier))
            return false;
    return true;
}

struct phrase phrase_stream(uint64_t handle)
{
    return handle <= 2 ? text_format("the default stream")
                       : text_format("stream 0x%" PRIx64, handle);
}

/* Without the warps, a kernel ahead of the wait may be what holds the stream. */
static bool is_unproven(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    return snapshot->look == SNAPSHOT_LOOK_REFUSED && wait->kind != SNAPSHOT_WAIT_CALLBACK;
}

static struct phrase phrase_waiter(const struct snapshot *snapshot,
                                   const struct snapshot_wait *wait)
{
    return text_format("%s %s", phrase_stream(wait->stream).text,
                       is_unproven(snapshot, wait) ? "may be waiting" : "waits");
}

static void describe_value_wait(json_object *finding, const struct gpu_state *gpu,
                                const struct snapshot_wait *wait)
{
    static const char *const conditions[] = {">=", "==", "&", "nor"};
    static const char *const wordings[] = {"reach", "equal", "have one of the bits",
                                           "clear a bit outside"};
    uint32_t condition = wait->flags & CONDITION_MASK;
    finding_summarize(finding, "%s for the word at 0x%" PRIx64 " to %s %s%s%s",
                      phrase_waiter(gpu->snapshot, wait).text, wait->address, wordings[condition],
                      phrase_word(wait->wanted).text, wait->current_known ? "; it holds " : "",
                      wait->current_known ? phrase_word(wait->current).text : "");
    json_set_hex(finding, "value", wait->wanted);
    json_set_text(finding, "until", conditions[condition]);
    if (wait->current_known)
        json_set_hex(finding, "current", wait->current);
    struct address_origin origin = address_find_origin(gpu, NULL, wait->address);
    address_set_origin(finding, &origin, wait->address);
    json_set_text(
        finding, "advice",
        "Find what should write this word, and check that it is not queued behind the wait.");
}

static void describe_wait(json_object *finding, const struct gpu_state *gpu,
                          const struct snapshot_wait *wait)
{
    static const char *const operations[] = {"value", "event", "callback", "semaphore"};
    struct phrase stream = phrase_waiter(gpu->snapshot, wait);
    json_set_text(finding, "operation", operations[wait->kind]);
    json_set_text(finding, "queued_by", wait->call);
    json_set_hex(finding, "stream", wait->stream);
    json_set_hex(finding, "address", wait->address);
    if (wait->kind == SNAPSHOT_WAIT_VALUE) {
        describe_value_wait(finding, gpu, wait);
    } else if (wait->kind == SNAPSHOT_WAIT_CALLBACK) {
        SCOPED_FREE char *name = wait->symbol ? demangle(wait->symbol, DEMANGLE_SHORT) : NULL;
        finding_summarize(finding, "%s for the host function %s, which has not returned",
                          stream.text,
                          name ? name : text_format("at 0x%" PRIx64, wait->address).text);
        json_set_text(finding, "function", name);
        json_set_integer(finding, "running_thread", wait->running_thread);
        json_set_format(finding, "advice",
                        "See what host thread %u is blocked on: a host function must not "
                        "call CUDA, or need a lock that a waiting thread holds.",
                        wait->running_thread);
    } else if (wait->kind == SNAPSHOT_WAIT_EVENT && wait->source_stream) {
        finding_summarize(finding, "%s for an event that %s has not reached", stream.text,
                          phrase_stream(wait->source_stream).text);
        json_set_hex(finding, "source_stream", wait->source_stream);
    } else {
        finding_summarize(finding, "%s for %s that is signalled from elsewhere", stream.text,
                          wait->kind == SNAPSHOT_WAIT_EVENT ? "an event" : "a semaphore");
    }
    if (strcmp(json_text(finding, "role", ""), "cause") == 0)
        finding_row(finding,
                    text_format("host thread %u queued it with %s, %s ago", wait->thread,
                                wait->call ? wait->call : "a call",
                                text_duration(elapsed(wait->time, gpu->snapshot->time)).text)
                        .text);
}

bool find_stream_waits(const struct gpu_state *gpu, struct findings *findings)
{
    const struct snapshot *snapshot = gpu->snapshot;
    size_t count = 0;
    bool found_cause = false;
    vector_each (wait, &snapshot->waits) {
        if (count == FINDING_LIMIT || !holds_stream(snapshot, wait) ||
            !is_first_in_stream(snapshot, wait))
            continue;
        /* With warps on the GPU, a stream most likely waits for them, or has not come this far. */
        bool has_warps = gpu->warps.count > 0;
        if (has_warps && wait->kind == SNAPSHOT_WAIT_EVENT)
            continue;
        bool victim = wait->kind == SNAPSHOT_WAIT_EVENT
                          ? wait->source_stream != 0
                          : wait->kind != SNAPSHOT_WAIT_CALLBACK && has_warps;
        enum priority priority = victim ? PRIORITY_VICTIM : PRIORITY_STREAM;
        describe_wait(finding_add(findings, "stream-wait",
                                  is_unproven(snapshot, wait) ? PRIORITY_UNKNOWN : priority),
                      gpu, wait);
        found_cause |= !victim;
        count++;
    }
    return found_cause;
}

void add_last_launches(json_object *finding, const struct snapshot *snapshot)
{
    json_object *list = json_set(finding, "last_launches", json_object_new_array());
    for (size_t back = 1; back <= MINIMUM(snapshot->launches.count, (size_t)LAST_LAUNCHES);
         back++) {
        const struct snapshot_launch *launch =
            &snapshot->launches.items[snapshot->launches.count - back];
        SCOPED_FREE char *name = launch->kernel ? demangle(launch->kernel, DEMANGLE_SHORT) : NULL;
        json_object *entry = json_push(list, json_object_new_object());
        json_set_text(entry, "kernel", name);
        json_set_text(entry, "call", launch->call);
        json_set_seconds(entry, "time", launch->time);
    }
}

static size_t count_busy_streams(const struct snapshot *snapshot)
{
    size_t count = 0;
    vector_each (stream, &snapshot->streams)
        count += stream->confirmed_busy;
    return count;
}

/* Whether a thread was waiting for launches of a moment ago, which have since run. */
static bool has_just_finished(const struct snapshot *snapshot)
{
    size_t count = snapshot->launches.count;
    if (count == 0 || snapshot->samples.count < 2 || count_busy_streams(snapshot) > 0)
        return false;
    const struct snapshot_launch *last = &snapshot->launches.items[count - 1];
    return snapshot->calls.count > 0 && !last->finished &&
           elapsed(last->time, snapshot->time) < RECENTLY;
}

json_object *report_idle(struct findings *findings)
{
    json_object *finding = finding_add(findings, "idle", PRIORITY_UNKNOWN);
    finding_summarize(finding, "nothing is running or queued on the GPU: look at the host");
    json_set_text(
        finding, "advice",
        "Take the host threads' stacks: they may wait for input, a lock or another process.");
    return finding;
}

void report_empty_gpu(const struct gpu_state *gpu, struct findings *findings)
{
    const struct snapshot *snapshot = gpu->snapshot;
    size_t busy = count_busy_streams(snapshot);
    json_object *finding;
    if (is_still_launching(snapshot) || has_just_finished(snapshot)) {
        finding = finding_add(findings, "progressing", PRIORITY_PROGRESS);
        finding_summarize(
            finding, "not stuck: the host keeps launching kernels too short to be caught running");
        json_set_text(finding, "evidence", "launches");
    } else if (snapshot->samples.count == 0 &&
               (busy || snapshot->calls.count || snapshot->streams.count)) {
        finding = finding_add(findings, "unknown", PRIORITY_UNKNOWN);
        finding_summarize(finding, "work is queued, but the GPU could not be read%s%s",
                          snapshot->unavailable ? ": " : "",
                          snapshot->unavailable ? snapshot->unavailable : "");
        json_set_text(finding, "missing", "gpu");
    } else if (busy) {
        finding = finding_add(findings, "unknown", PRIORITY_UNKNOWN);
        finding_summarize(finding, "no warp is resident, yet %s %s unfinished work",
                          text_count(busy, "stream").text, busy == 1 ? "has" : "have");
        json_set_text(finding, "missing", "cause");
        json_set_text(finding, "advice",
                      "It may be a copy, a wait inside a graph, or another process that holds the "
                      "GPU: dump again.");
    } else {
        finding = report_idle(findings);
    }
    add_last_launches(finding, snapshot);
}
