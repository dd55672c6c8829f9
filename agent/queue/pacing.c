#include "agent/queue/pacing.h"

#include <inttypes.h>

#include "agent/gate/gate.h"
#include "agent/gate/hold.h"
#include "agent/queue/markers.h"
#include "agent/queue/poller.h"
#include "agent/queue/scale.h"
#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/scope.h"

#define SHORTEST_NAP (20 * MICROSECOND)
#define LONGEST_NAP (2 * MILLISECOND)
#define QUESTION_INTERVAL (100 * MILLISECOND)

enum {
    BYTES_AN_ENTRY = 4096,
    RACING_CALLS = 16,   /* of other threads, which may be counted on the wrong side of a marker */
    HOST_RUN_LIMIT = 56, /* at any scale */
    COPY_QUEUES = 4,     /* for each direction, with the usual 8 for kernels */
    HOST_RUNS_FULL = 1 << LOAD_KINDS,
};

static _Atomic uint64_t holds;
static _Atomic uint64_t overruns;

struct pacing_counts pacing_counts(void)
{
    return (struct pacing_counts){holds, overruns};
}

bool pacing_is_on(void)
{
    return settings.pacing && scale_entries() > scale_bare_entries();
}

static uint64_t capacity(uint64_t entries, enum load kind)
{
    return kind == LOAD_BYTES ? entries * BYTES_AN_ENTRY : entries;
}

static uint64_t backlog(const struct stream *stream, enum load kind)
{
    return marker_load_behind(stream, marker_pending(stream, 0), kind);
}

static bool is_sibling(const struct stream *stream, const struct stream *other)
{
    return other->life != STREAM_FREE && other->record->context == stream->record->context;
}

/* Green contexts may or may not share their primary context's queues. */
static bool may_share_queues(const struct stream *stream, const struct stream *other)
{
    return other->life != STREAM_FREE && other->parent == stream->parent;
}

/* A stream keeps its queue until more streams have been used than there are queues. */
static bool has_kept_its_queue(const struct stream *stream, enum load kind, int64_t since)
{
    uint32_t others = 0;
    for (const struct stream *other = streams_first(); other; other = other->next)
        others += other != stream && may_share_queues(stream, other) && stream_has_work(other) &&
                  other->latest > since;
    return others < settings.connections && (kind <= LOAD_BYTES || others < COPY_QUEUES);
}

static bool has_filled_a_queue(const struct stream *stream, enum load kind, uint64_t limit)
{
    const struct marker *marker;
    for (uint64_t i = 0;
         marker_load_behind(stream, marker = marker_pending(stream, i), kind) >= limit; i++) {
        if (has_kept_its_queue(stream, kind, marker->time))
            return true;
    }
    return false;
}

/* What each queue would have, were the backlog of all streams spread evenly. */
static uint64_t shared_backlog(const struct stream *stream, enum load kind)
{
    if (!backlog(stream, kind))
        return 0;
    uint64_t total = 0;
    for (struct stream *other = streams_first(); other; other = other->next) {
        if (is_sibling(stream, other) && other->word && stream_has_work(other)) {
            markers_read(other);
            total += backlog(other, kind);
        }
    }
    return total / (kind <= LOAD_BYTES ? settings.connections
                                       : MAXIMUM(settings.connections / 2, COPY_QUEUES));
}

/* Bit n is set when the bare driver would have had no room left for load n. Without a word, a
 * stream's backlog is only an upper bound, so nothing is certain. */
static unsigned what_is_full(struct stream *stream)
{
    markers_read(stream);
    unsigned full = stream->host_runs >= HOST_RUN_LIMIT ? HOST_RUNS_FULL : 0;
    bool is_near = false;
    for (enum load kind = 0; stream->word && kind < LOAD_KINDS; kind++) {
        uint64_t limit = capacity(scale_bare_entries() + RACING_CALLS, kind);
        uint64_t shared = shared_backlog(stream, kind);
        if (shared >= limit || has_filled_a_queue(stream, kind, limit))
            full |= 1U << kind;
        /* Many streams can fill the rest before any of them comes to its next marker. */
        is_near |= shared >= limit / 4;
    }
    store_note(&stream->nearly_full, is_near || full);
    return full;
}

static unsigned what_it_needs(const struct work *work)
{
    unsigned needs = 0;
    for (enum load kind = 0; kind < LOAD_KINDS; kind++)
        needs |= work->load[kind] ? 1U << kind | HOST_RUNS_FULL : 0;
    return needs;
}

static void let_through(const struct thread *thread, struct stream *stream)
{
    uint64_t place = stream->record->completed + 1;
    if (atomic_exchange(&stream->let_through_at, place) == place)
        return;
    overruns++;
    log_message("thread %u has waited %.3g s in %s for room in stream 0x%" PRIx64
                ", whose work is not moving; letting it through, so dumps may not see the GPU "
                "until it moves",
                thread->record->id, (double)settings.pacing_bound / SECOND,
                record_text(store, thread->record->call), (uint64_t)stream->record->handle);
}

/* After a fault no marker is ever written, and only the driver knows that the work has ended. */
static bool has_failed(struct thread *thread, struct stream *stream)
{
    if (hold_applies(false))
        return false;
    thread->admitted = clock_now();
    thread->in_driver = true;
    bool failed = !hold_applies(false) && poller_ask_directly(stream) != DRIVER_NOT_READY;
    thread->in_driver = false;
    return failed;
}

static bool may_hold(const struct stream *stream)
{
    return !gate_is_exiting() && stream->let_through_at != stream->record->completed + 1;
}

static void hold(struct thread *thread, struct stream *stream, unsigned needs)
{
    UNCANCELLABLE;
    holds++;
    thread->record->held = true;
    int64_t began = clock_now();
    int64_t since = began;
    int64_t question_due = began + QUESTION_INTERVAL;
    for (int64_t nap = SHORTEST_NAP; may_hold(stream) && what_is_full(stream) & needs;
         nap = MINIMUM(nap + nap / 4, LONGEST_NAP)) {
        int64_t now = clock_now();
        since = gate_is_stopped() ? now : since;
        if (now - since >= settings.pacing_bound)
            let_through(thread, stream);
        if (now >= question_due) {
            if (has_failed(thread, stream))
                break;
            question_due = now + QUESTION_INTERVAL;
        }
        clock_sleep(nap);
    }
    thread->admitted = clock_now();
    thread->record->held = false;
    markers_note_wait(clock_now() - began);
}

RARE void pacing_admit(struct thread *thread, struct stream *stream, const struct work *work)
{
    unsigned needs = what_it_needs(work);
    if (pacing_is_on() && what_is_full(stream) & needs && may_hold(stream) &&
        stream_has_work(stream))
        hold(thread, stream, needs);
}

/* Which calls share a queue is not known for all, so all that is unfinished counts. */
bool pacing_may_be_full(const struct stream *stream)
{
    uint64_t calls = 0;
    for (const struct stream *other = streams_first(); other; other = other->next) {
        uint64_t completed = other->record->completed;
        if (may_share_queues(stream, other) && other->work_end > completed)
            calls += other->work_end - completed;
    }
    uint64_t nearly = scale_entries() - scale_entries() / 8;
    return calls >= nearly || stream->host_runs + 1 >= HOST_RUN_LIMIT ||
           backlog(stream, LOAD_BYTES) >= capacity(nearly, LOAD_BYTES) * 3 / 4;
}
