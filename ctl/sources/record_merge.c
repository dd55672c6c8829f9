#include "ctl/sources/record_merge.h"

#include <string.h>

#include "base/clock.h"
#include "base/scope.h"

#define NOTICE_DELAY (2 * SECOND) /* the agent looks for motion once a second */
#define SAME_TIME MILLISECOND     /* one instant, put on the wall clock twice */

#define SWAP(a, b)                \
    do {                          \
        __typeof__(a) was_ = (a); \
        (a) = (b);                \
        (b) = was_;               \
    } while (0)

static void set_look(struct snapshot *snapshot, enum snapshot_look busy)
{
    snapshot->look = snapshot->streams.count || snapshot->calls.count ? busy : SNAPSHOT_LOOK_IDLE;
    if (snapshot->look != SNAPSHOT_LOOK_IDLE)
        snapshot->unavailable =
            strdup(snapshot->ended ? "the process has ended" : "a record has no warps");
}

void merge_no_stall(struct snapshot *snapshot)
{
    set_look(snapshot, SNAPSHOT_LOOK_GPU);
    snapshot_note(snapshot, "There are no stacks: they are saved once a process has stood still "
                            "for about 3 s.");
}

static const struct snapshot_call *call_of(const struct snapshot *snapshot, uint32_t thread)
{
    vector_each (call, &snapshot->calls) {
        if (call->thread == thread)
            return call;
    }
    return NULL;
}

/* Whether the thread is known to have left the place where its stack was read. */
static bool has_left(const struct snapshot *snapshot, const struct snapshot *stall, uint32_t thread,
                     bool is_current)
{
    const struct snapshot_call *then = call_of(stall, thread);
    const struct snapshot_call *now = call_of(snapshot, thread);
    if (then && now)
        return now->since - SAME_TIME > stall->time;
    return then || now || !is_current;
}

/* Gives their number. */
static size_t drop_threads_that_left(const struct snapshot *snapshot, struct snapshot *stall,
                                     bool is_current)
{
    SCOPED(snapshot_deinit) struct snapshot dropped = {0};
    size_t kept = 0;
    vector_each (thread, &stall->threads) {
        if (has_left(snapshot, stall, thread->id, is_current))
            (void)vector_append(&dropped.threads, *thread);
        else
            stall->threads.items[kept++] = *thread;
    }
    stall->threads.count = kept;
    return dropped.threads.count;
}

static void take_stacks(struct snapshot *snapshot, struct snapshot *stall)
{
    SWAP(snapshot->threads, stall->threads);
    SWAP(snapshot->children, stall->children);
    SWAP(snapshot->stack_copies, stall->stack_copies);
    SWAP(snapshot->objects, stall->objects);
    snapshot->stacks_time = stall->time;
    vector_each (call, &snapshot->calls) {
        const struct snapshot_thread *thread = snapshot_thread(snapshot, call->thread);
        call->thread_name = thread && thread->name ? strdup(thread->name) : NULL;
    }
    vector_each (note, &stall->notes)
        snapshot_note(snapshot, "%s", *note ? *note : "");
}

/* What the agent knows of the work besides its record. */
static void take_work(struct snapshot *snapshot, struct snapshot *stall)
{
    SWAP(snapshot->collectives, stall->collectives);
    SWAP(snapshot->allocations, stall->allocations);
    SWAP(snapshot->waits, stall->waits);
    vector_each (stream, &snapshot->streams) {
        vector_each (then, &stall->streams)
            stream->confirmed_busy |= then->confirmed_busy && then->handle == stream->handle &&
                                      then->context == stream->context;
    }
}

void merge_stall(struct snapshot *snapshot, struct snapshot *stall, bool is_current)
{
    size_t left = drop_threads_that_left(snapshot, stall, is_current);
    SWAP(snapshot->devices, stall->devices);
    if (stall->pid != snapshot->pid || (!is_current && !stall->threads.count)) {
        merge_no_stall(snapshot);
        return;
    }
    snapshot->time = MAXIMUM(snapshot->time, stall->time);
    snapshot->last_alive = snapshot->ended ? snapshot->time : 0;
    if (left)
        snapshot_note(snapshot,
                      "Some threads are left out: they went on after their stacks were saved.");
    else
        SWAP(snapshot->python_stacks, stall->python_stacks);
    take_stacks(snapshot, stall);
    if (is_current)
        take_work(snapshot, stall);
    if (!is_current || stall->look != SNAPSHOT_LOOK_IDLE)
        set_look(snapshot, is_current ? SNAPSHOT_LOOK_REFUSED : SNAPSHOT_LOOK_GPU);
    else
        snapshot->look = SNAPSHOT_LOOK_IDLE;
}

void merge_report(struct snapshot *snapshot, struct snapshot *report, const char *path)
{
    bool is_current = report->faults.count || snapshot->still_since - NOTICE_DELAY <= report->time;
    vector_each (launch, &snapshot->launches)
        is_current &= report->faults.count || launch->time <= report->time;
    if (report->pid != snapshot->pid || !report->samples.count || !is_current) {
        snapshot_note(snapshot, "The process saved a report earlier: %s.", path);
        return;
    }
    report->ended = snapshot->ended;
    report->exit_status = snapshot->exit_status;
    report->last_alive = snapshot->last_alive;
    SWAP(report->sticky_error, snapshot->sticky_error);
    SWAP(*snapshot, *report);
}
