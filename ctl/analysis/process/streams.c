/* stream-wait and idle: what the host side says when no warp is to blame. */
#include <string.h>

#include "base/clock.h"
#include "base/prefix.h"
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/rules.h"

enum {
    FINDING_LIMIT = 8,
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

static bool is_busy(const struct snapshot *snapshot, uint64_t handle, uint32_t id)
{
    const struct snapshot_stream *stream = host_find_stream(snapshot, handle, id);
    return stream && stream->confirmed_busy;
}

static bool share_stream(const struct snapshot_wait *a, const struct snapshot_wait *b)
{
    return same_stream(a->stream, a->stream_id, b->stream, b->stream_id);
}

static bool is_driver(const struct snapshot_frame *frame)
{
    return frame->object && starts_with(basename(frame->object), "libcuda.so");
}

/* A graph's host functions do not pass through the agent. One that runs shows as the program's own
 * code, on a thread whose outer frames are all the driver's or the system's. */
static const struct snapshot_frame *find_host_node(const struct snapshot *snapshot, uint32_t *id)
{
    vector_each (thread, &snapshot->threads) {
        bool is_known = thread->process != snapshot->pid;
        vector_each (wait, &snapshot->waits)
            is_known |= wait->running_thread == thread->id;
        bool called_by_driver = false;
        for (size_t i = thread->frames.count; !is_known && i-- > 0;) {
            const struct snapshot_frame *frame = &thread->frames.items[i];
            called_by_driver |= is_driver(frame);
            if (frame->origin == SNAPSHOT_ORIGIN_LIBRARY && !frame->python)
                continue;
            *id = thread->id;
            if (called_by_driver)
                return frame;
            break;
        }
    }
    *id = 0;
    return NULL;
}

/* Nothing says which of its nodes a graph has reached, so each must be shown to wait. A word that
 * was waited for earlier in the graph may have been changed since. */
static bool holds_graph(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    uint32_t thread;
    bool calls_host = false;
    vector_each (node, &snapshot->waits)
        calls_host |= node->in_graph && node->kind == SNAPSHOT_WAIT_CALLBACK &&
                      share_stream(node, wait) && find_host_node(snapshot, &thread);
    if (calls_host || wait->kind == SNAPSHOT_WAIT_CALLBACK)
        return calls_host && wait->kind == SNAPSHOT_WAIT_CALLBACK;
    if (wait->kind == SNAPSHOT_WAIT_EVENT)
        return wait->source_stream;
    return snapshot->kernels.count == 0;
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
            return !last->finished && is_busy(snapshot, last->stream, last->stream_id);
    return false;
}

/* A recorded wait may have ended long ago, so the stream must be shown to be held. */
static bool holds_stream(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    vector_each (stream, &snapshot->streams)
        if (same_stream(stream->handle, stream->id, wait->stream, wait->stream_id) &&
            stream->moved && snapshot->look != SNAPSHOT_LOOK_GPU)
            return false;
    if (elapsed(wait->time, snapshot->time) < RECENTLY && is_still_launching(snapshot) &&
        !is_launcher_held_up(snapshot))
        return false;
    if (wait->in_graph && !holds_graph(snapshot, wait))
        return false;
    if (wait->kind == SNAPSHOT_WAIT_CALLBACK)
        return wait->running_thread != 0 || wait->in_graph;
    if (wait->kind == SNAPSHOT_WAIT_VALUE && wait->current_known)
        return !is_satisfied(wait) &&
               (is_busy(snapshot, wait->stream, wait->stream_id) || snapshot->calls.count > 0);
    if (wait->kind == SNAPSHOT_WAIT_EVENT && wait->source_stream &&
        (same_stream(wait->source_stream, wait->source_id, wait->stream, wait->stream_id) ||
         !is_busy(snapshot, wait->source_stream, wait->source_id)))
        return false;
    return is_busy(snapshot, wait->stream, wait->stream_id);
}

static bool is_first_in_stream(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    for (const struct snapshot_wait *earlier = wait; earlier-- > snapshot->waits.items;)
        if (share_stream(earlier, wait) && holds_stream(snapshot, earlier))
            return false;
    return true;
}

bool find_stream_waits(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    size_t count = 0;
    bool found_cause = false;
    vector_each (wait, &snapshot->waits) {
        if (count == FINDING_LIMIT || !holds_stream(snapshot, wait) ||
            !is_first_in_stream(snapshot, wait))
            continue;
        /* With warps on the GPU, a stream most likely waits for them, or has not come this far. */
        bool has_warps = diagnosis->gpu.warps.count > 0;
        if (has_warps && wait->kind == SNAPSHOT_WAIT_EVENT)
            continue;
        bool victim = wait->kind == SNAPSHOT_WAIT_EVENT
                          ? wait->source_stream != 0
                          : wait->kind != SNAPSHOT_WAIT_CALLBACK && has_warps;
        struct finding finding = {FINDING_STREAM_WAIT, victim ? PRIORITY_VICTIM : PRIORITY_STREAM,
                                  .wait = wait};
        finding.running_thread = wait->running_thread;
        if (wait->in_graph && wait->kind == SNAPSHOT_WAIT_CALLBACK)
            finding.function = find_host_node(snapshot, &finding.running_thread);
        /* Without the warps, a kernel ahead of the wait may be what holds the stream. */
        if (snapshot->look == SNAPSHOT_LOOK_REFUSED && wait->kind != SNAPSHOT_WAIT_CALLBACK)
            finding.priority = PRIORITY_UNKNOWN;
        finding_add(diagnosis, &finding);
        found_cause |= !victim;
        count++;
    }
    return found_cause;
}

/* Whether a thread was waiting for launches of a moment ago, which have since run. */
static bool has_just_finished(const struct snapshot *snapshot)
{
    size_t count = snapshot->launches.count;
    if (count == 0 || snapshot->samples.count < 2 || host_busy_streams(snapshot) > 0)
        return false;
    const struct snapshot_launch *last = &snapshot->launches.items[count - 1];
    return snapshot->calls.count > 0 && !last->finished &&
           elapsed(last->time, snapshot->time) < RECENTLY;
}

void explain_empty_gpu(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    struct finding finding = {.kind = FINDING_UNKNOWN, .priority = PRIORITY_UNKNOWN};
    if (is_still_launching(snapshot) || has_just_finished(snapshot))
        finding = (struct finding){FINDING_PROGRESSING, PRIORITY_PROGRESS,
                                   .progress.evidence = EVIDENCE_LAUNCHES};
    else if (snapshot->samples.count == 0 && (snapshot->calls.count || snapshot->streams.count))
        finding.gap = GAP_UNREAD;
    else if (host_busy_streams(snapshot))
        finding.gap = GAP_NO_WARPS;
    else
        finding.kind = FINDING_IDLE;
    if (finding.kind == FINDING_UNKNOWN && finding.gap == GAP_NO_WARPS)
        check_graph_loop(&diagnosis->gpu, &finding);
    finding_add(diagnosis, &finding);
}
