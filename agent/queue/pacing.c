#include "agent/queue/pacing.h"

#include <inttypes.h>

#include "agent/gate/gate.h"
#include "agent/queue/markers.h"
#include "agent/queue/poller.h"
#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "base/scope.h"

enum {
    RESERVE = 4 * QUEUE_ENTRY, /* out of the entries beyond the budget: every stream can move */
    COPY_QUEUES = 4,
    CHECK_ALL_EVERY = 64,
    SHARER_LIMIT = 32,
    SLOW_FRACTION = 8,
    GROWTH = 3,      /* of the spacing, against the work since the stream was idle */
    QUICK_HABIT = 8, /* waits in a row */
};

#define SHORTEST_NAP (20 * MICROSECOND)
#define LONGEST_NAP (2 * MILLISECOND)

struct stream pacing_captured;

static _Atomic uint64_t holds;
static _Atomic uint64_t overruns;

struct pacing_counts pacing_counts(void)
{
    return (struct pacing_counts){holds, overruns};
}

/* Keeps `largest` sorted, largest first. */
static void keep_if_large(uint64_t largest[SHARER_LIMIT], uint64_t value)
{
    for (size_t i = 0; i < SHARER_LIMIT && value; i++) {
        uint64_t displaced = MINIMUM(largest[i], value);
        largest[i] = MAXIMUM(largest[i], value);
        value = displaced;
    }
}

/* Busy streams get a hardware queue each until those run out. */
static bool may_share_queues(void)
{
    return streams_count() > settings.connections || streams_copying >= COPY_QUEUES;
}

/* Which streams share is not known, so one is taken to share with the fullest others. */
static uint64_t allowance(const struct stream *stream, const struct work *work)
{
    /* Reading other threads' streams would slow them down too. */
    if (!may_share_queues())
        return QUEUE_BUDGET;
    uint64_t largest[SHARER_LIMIT] = {0};
    uint32_t busy = 1;
    uint32_t copying = stream->copies || work->copies;
    for (const struct stream *other = streams_first(); other; other = other->next) {
        uint64_t outstanding = stream_outstanding(other);
        if (other == stream || other->context != stream->context || !outstanding)
            continue;
        busy++;
        copying += other->copies;
        keep_if_large(largest, outstanding);
    }
    uint32_t sharers = (busy + settings.connections - 1) / settings.connections;
    sharers = MAXIMUM(sharers, (copying + COPY_QUEUES - 1) / COPY_QUEUES);
    uint64_t taken = 0;
    for (uint32_t i = 0; i + 1 < sharers && i < SHARER_LIMIT; i++)
        taken += largest[i];
    uint64_t left = taken < QUEUE_BUDGET ? QUEUE_BUDGET - taken : 0;
    return MAXIMUM(MINIMUM(left, QUEUE_BUDGET / MAXIMUM(sharers, 1)), RESERVE);
}

static bool fits(const struct stream *stream, const struct work *work)
{
    uint64_t outstanding = stream_outstanding(stream);
    return !outstanding || outstanding + work->weight <= allowance(stream, work);
}

/* The watchdog can tell which launch is stuck only between close markers, so for it they start
 * close after each idle spell and spread out as the stream fills. A job that waits after every
 * short step would pay for that each time, and is spared. */
static uint64_t marker_spacing(const struct stream *stream)
{
    uint64_t widest = stream->pace;
    if (!settings.watchdog || stream->quick_waits >= QUICK_HABIT)
        return widest;
    uint64_t marked = stream->marked;
    uint64_t spell = marked - MINIMUM(marked, (uint64_t)stream->drained);
    return MINIMUM(MAXIMUM(spell * GROWTH, QUEUE_ENTRY), widest);
}

static uint64_t next_marker(const struct stream *stream)
{
    return MAXIMUM(stream->marked, stream->completed) + marker_spacing(stream);
}

static bool is_marker_due(const struct stream *stream)
{
    return stream_submitted(stream) >= next_marker(stream);
}

/* On a full queue the marker itself would block, with the stream's lock held. */
static bool has_room_for_marker(const struct stream *stream)
{
    return !stream->overrun && stream_outstanding(stream) <= QUEUE_BUDGET;
}

static void let_through(struct thread *thread, struct stream *stream)
{
    if (atomic_exchange(&stream->overrun, true))
        return;
    overruns++;
    struct error error;
    bool attached = gate_begin_overrun(&error);
    log_message("thread %u has waited %.3g s in %s for room in stream 0x%" PRIxPTR
                ", whose work is not moving; letting it through%s%s",
                thread->id, (double)settings.pacing_bound / SECOND, thread->call, stream->handle,
                attached ? ", attached so that `warpspy dump` still works"
                         : ", and dumps may fail until it moves: ",
                attached ? "" : error.message);
    poller_watch_overrun(stream);
}

RARE static void hold(struct thread *thread, struct stream *stream, const struct work *work)
{
    int64_t since = clock_now();
    int64_t nap = SHORTEST_NAP;
    for (unsigned round = 0; !stream->overrun && gate_may_hold(); round++) {
        markers_check_own(stream);
        /* Between sparse markers, a stream of long kernels would look stuck. */
        if (clock_now() - since > settings.pacing_bound / SLOW_FRACTION)
            stream->pace = STREAM_SLOW;
        if (!fits(stream, work) && round % CHECK_ALL_EVERY == 0)
            markers_check_all(stream);
        if (fits(stream, work))
            break;
        if (round == 0) {
            holds++;
            thread->held = true;
        }
        if (gate_is_stopped())
            since = clock_now();
        if (clock_now() - since >= settings.pacing_bound)
            let_through(thread, stream);
        clock_sleep(nap);
        nap = MINIMUM(nap + nap / 4, LONGEST_NAP);
    }
    thread_note(&thread->held, false);
}

static void admit_slowly(struct thread *thread, struct stream *stream, const struct work *work)
{
    bool wants_marker = is_marker_due(stream) || (settings.watchdog && work->launches > 1);
    bool paces = settings.pacing && gate_may_hold();
    if (wants_marker && !paces && stream_outstanding(stream) > QUEUE_BUDGET)
        markers_check_own(stream);
    if (wants_marker && !work->overlaps && has_room_for_marker(stream))
        markers_place(stream);
    uint64_t checkpoint = next_marker(stream);
    if (paces) {
        if (!fits(stream, work))
            hold(thread, stream, work);
        checkpoint = MINIMUM(checkpoint, stream->completed + allowance(stream, work));
    }
    if (!paces && checkpoint <= stream_submitted(stream))
        checkpoint = stream_submitted(stream) + STREAM_STEADY;
    thread_note(&stream->checkpoint, checkpoint);
}

struct stream *pacing_admit(struct thread *thread, word handle, struct work *work)
{
    if (stream_is_capturing(handle))
        return PACING_CAPTURED;
    struct stream *stream = stream_find(thread, handle, true);
    if (!stream)
        return NULL;
    thread_note(&stream->latest, thread->since);
    if (!settings.pacing && !settings.watchdog) {
        thread_note(&stream->checkpoint, UINT64_MAX);
        return stream;
    }
    /* Host functions are dear only between pieces of GPU work. */
    if (work->calls_host && stream->last == STREAM_LAST_HOST_FUNCTION)
        work->weight = QUEUE_ENTRY;
    if (!pacing_is_clear(stream, stream_submitted(stream) + work->weight) ||
        (settings.watchdog && work->launches > 1))
        admit_slowly(thread, stream, work);
    return stream;
}

bool pacing_mark(struct stream *stream)
{
    if (!settings.pacing || !is_marker_due(stream) || !has_room_for_marker(stream) ||
        may_share_queues())
        return false;
    markers_place(stream);
    uint64_t next = next_marker(stream);
    thread_note(&stream->checkpoint, MINIMUM(next, stream->completed + QUEUE_BUDGET));
    return stream_submitted(stream) < next;
}

void pacing_awaited(struct stream *stream, struct stream_point point)
{
    if (!stream || point.position <= stream->completed)
        return;
    bool is_quick = clock_now() - stream->progress < STREAM_QUICK;
    uint64_t quick_waits = is_quick ? stream->quick_waits + 1 : 0;
    thread_note(&stream->quick_waits, quick_waits);
    bool was_long = point.position - stream->completed >= STREAM_STEADY;
    if (stream->pace != STREAM_SLOW && (!is_quick || (was_long && quick_waits >= QUICK_HABIT)))
        stream->pace = is_quick ? STREAM_BRISK : STREAM_STEADY;
    stream_reached(stream, point);
    /* The slow path would find nothing to do for the next step's first call. */
    if (quick_waits >= QUICK_HABIT && !stream_outstanding(stream) && !may_share_queues())
        thread_note(&stream->checkpoint, point.position + stream->pace);
}
