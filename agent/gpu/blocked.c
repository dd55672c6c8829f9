#include "agent/gpu/blocked.h"

#include <inttypes.h>
#include <stdio.h>

#include "agent/queue/host_functions.h"
#include "agent/queue/in_flight.h"
#include "agent/queue/pacing.h"
#include "agent/stacks/task.h"
#include "base/clock.h"
#include "base/scope.h"

/* A call that may wait for the GPU, and has taken this long, does. */
#define LONG_CALL (500 * MILLISECOND)

enum {
    ACTIVITY_SIZE = 200
};

/* From the best for an attach to the worst. */
enum standing {
    STANDING_WAITS_FOR_ALL,
    STANDING_HARMLESS,
    STANDING_PARKED,
    STANDING_UNCLEAR,
    STANDING_FREE,
    STANDING_ON_FULL_QUEUE,
};

void blocked_blame(struct blockage_report *report, uint32_t thread, const char *activity)
{
    SCOPED_FREE char *name = task_name(thread);
    report->thread = thread;
    error_set(&report->reason, ERROR_UNSAFE,
              "thread %u (%s) %s, and could still queue work that a running kernel waits for",
              thread, name ? name : "?", activity);
}

static bool may_be_on_full_queue(const struct thread *thread)
{
    const struct stream *stream = thread->adds_work ? streams_first() : NULL;
    while (stream && store_offset(stream->record) != thread->stream)
        stream = stream->next;
    return stream && pacing_may_be_full(stream);
}

static enum standing judge_wait(const struct stream *beyond, const char *call, char *activity)
{
    if (!beyond)
        return STANDING_WAITS_FOR_ALL;
    (void)snprintf(activity, ACTIVITY_SIZE, "is in %s, which need not wait for stream 0x%" PRIx64,
                   call, (uint64_t)beyond->record->handle);
    return STANDING_FREE;
}

static enum standing judge_call(struct in_flight *work, const struct thread *thread,
                                const char *call, char *activity)
{
    (void)snprintf(activity, ACTIVITY_SIZE, "is in %s", call);
    if (thread->record->held)
        return judge_wait(in_flight_beyond_backlog(work, thread->stream), call, activity);
    enum thread_wait waits_for = thread->waits_for;
    if (!waits_for || !thread->synchronizes) {
        int64_t since = MAXIMUM(thread->record->since, thread->admitted);
        if (!thread->in_driver || !(waits_for || thread->adds_work))
            return STANDING_FREE;
        if (clock_now() - since < LONG_CALL)
            return STANDING_UNCLEAR;
        if (may_be_on_full_queue(thread))
            return STANDING_ON_FULL_QUEUE;
    }
    /* Only a synchronization is documented to cover green contexts. */
    if (waits_for == WAITS_FOR_CONTEXT)
        return judge_wait(in_flight_beyond_context(work, thread->context, thread->synchronizes),
                          call, activity);
    if (waits_for == WAITS_FOR_STREAM)
        return judge_wait(
            in_flight_beyond_stream(work, thread->stream, thread->position, thread->context), call,
            activity);
    return STANDING_FREE;
}

static enum standing judge_thread(struct in_flight *work, const struct thread *thread, uint32_t id,
                                  char *activity)
{
    int64_t since = thread->record->since;
    const char *call = record_text(store, thread->record->call);
    bool may_queue = thread->has_queued || thread->adds_work;
    enum standing standing = STANDING_FREE;
    if (call) {
        standing = judge_call(work, thread, call, activity);
    } else if (may_queue) {
        struct task task = task_read(id);
        (void)snprintf(activity, ACTIVITY_SIZE, "%s", task_activity(&task));
        if (task.state == TASK_GONE)
            return STANDING_HARMLESS;
        standing = task_is_parked(&task) ? STANDING_PARKED : STANDING_FREE;
    }
    /* What was read may belong to two calls. */
    if (thread->record->since != since)
        standing = STANDING_FREE;
    return standing == STANDING_FREE && !may_queue ? STANDING_HARMLESS : standing;
}

/* A host function that comes after all the work stands in for a thread that waits. Any other could
 * wake a parked thread too early. */
static void judge_host_functions(struct in_flight *work, bool *one_is_last, bool *one_is_early)
{
    host_function_places places = {0};
    host_functions_list(&places);
    vector_each (place, &places) {
        bool is_last =
            !in_flight_beyond_stream(work, store_offset(place->stream->record), place->position, 0);
        *one_is_last |= is_last;
        *one_is_early |= !is_last;
    }
    vector_deinit(&places);
}

static void judge(struct in_flight *work, struct blockage_report *report)
{
    enum standing worst = STANDING_HARMLESS;
    bool is_awaited = false;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        char activity[ACTIVITY_SIZE];
        uint32_t id = thread->record->id;
        enum standing standing = id ? judge_thread(work, thread, id, activity) : STANDING_HARMLESS;
        is_awaited |= standing == STANDING_WAITS_FOR_ALL &&
                      (work->is_complete || thread->waits_for == WAITS_FOR_CONTEXT);
        if (standing > worst) {
            worst = standing;
            blocked_blame(report, id, activity);
        }
    }
    bool wakes_early = false;
    if (work->is_complete)
        judge_host_functions(work, &is_awaited, &wakes_early);

    report->blockage = worst == STANDING_UNCLEAR ? BLOCKAGE_UNCLEAR : BLOCKAGE_NONE;
    if (worst == STANDING_ON_FULL_QUEUE)
        error_set(&report->reason, ERROR_UNSAFE,
                  "thread %u is blocked inside the driver on a full launch queue, where an attach "
                  "cannot finish until the work moves%s",
                  report->thread, pacing_is_on() ? "" : " (pacing is off)");
    else if (worst == STANDING_HARMLESS && !is_awaited)
        error_set(&report->reason, ERROR_UNSAFE,
                  "no thread waits for all the work in flight, so the program could still queue "
                  "work that a running kernel waits for");
    else if (is_awaited &&
             (worst == STANDING_HARMLESS || (worst == STANDING_PARKED && !wakes_early)))
        report->blockage = BLOCKAGE_BLOCKED;
}

/* The user has said that it waits for later work, which may come from a thread that nothing tells
 * apart. */
static void spare_ignored_kernels(const struct in_flight *work, struct blockage_report *report)
{
    vector_each (entry, &work->streams) {
        if (report->blockage != BLOCKAGE_BLOCKED || !stream_runs_ignored_kernel(entry->stream))
            continue;
        report->blockage = BLOCKAGE_NONE;
        report->thread = 0;
        error_set(&report->reason, ERROR_UNSAFE,
                  "stream 0x%" PRIx64 " has a kernel that --ignore names as persistent, and no "
                  "later work could run beside it",
                  (uint64_t)entry->stream->record->handle);
    }
}

void blocked_judge(struct blockage_report *report)
{
    SCOPED(in_flight_deinit) struct in_flight work = {0};
    in_flight_init(&work);
    *report = (struct blockage_report){.blockage = BLOCKAGE_DRAINED, .since = work.since};
    if (work.has_work || !work.is_complete)
        judge(&work, report);
    spare_ignored_kernels(&work, report);
}
