/* host-deadlock: threads that wait for each other, or for what nobody is left to release. */
#include "base/clock.h"
#include "ctl/analysis/host_threads.h"
#include "ctl/analysis/process/host.h"
#include "ctl/analysis/process/rules.h"

enum {
    FINDING_LIMIT = 4
};

static bool waits_without_end(const struct snapshot_thread *thread)
{
    return thread->steady && !thread->timed;
}

/* The thread without which this one cannot go on. Threads are read one after another, so that is
 * only known of one that did not wake meanwhile. */
static const struct snapshot_thread *blocker_of(const struct snapshot *snapshot,
                                                const struct snapshot_thread *thread)
{
    if (!thread->target && snapshot->waits.count == 0)
        return NULL;
    struct host_wait wait = host_wait_of(snapshot, thread);
    if (wait.purpose == HOST_WAIT_CALLBACK)
        return wait.other;
    switch (thread->activity) {
    case SNAPSHOT_ACTIVITY_GIL: /* it wakes every few milliseconds, only to ask again */
        return wait.other;
    case SNAPSHOT_ACTIVITY_MUTEX:
    case SNAPSHOT_ACTIVITY_JOIN:
        return waits_without_end(thread) && wait.other && wait.other->process == thread->process
                   ? wait.other
                   : NULL;
    default:
        return NULL;
    }
}

/* A fork copies a locked mutex, and not the thread that would unlock it. */
static bool awaits_inherited_mutex(const struct snapshot *snapshot,
                                   const struct snapshot_thread *thread)
{
    if (thread->activity != SNAPSHOT_ACTIVITY_MUTEX || !waits_without_end(thread) || thread->shared)
        return false;
    const struct snapshot_thread *owner = snapshot_thread(snapshot, thread->target);
    return owner && owner->process != thread->process;
}

static bool is_beyond_standard_library(const struct snapshot_thread *thread)
{
    vector_each (frame, &thread->frames)
        if (host_package(frame))
            return true;
    return host_user_frame(thread, NULL);
}

static bool may_run_user_code(const struct snapshot_thread *thread)
{
    return host_user_frame(thread, NULL) && !waits_without_end(thread);
}

/* Native code can call Python, or set an event and so wake a thread that holds the lock. One that
 * is in the standard library alone, like a pool's idle worker, holds none of the user's locks. */
static bool may_release_lock(const struct snapshot *snapshot, const struct snapshot_thread *thread,
                             const struct snapshot_thread *waiter)
{
    struct host_wait wait = host_wait_of(snapshot, thread);
    if (wait.purpose == HOST_WAIT_CALLBACK && wait.other == waiter)
        return false;
    if (!host_python_frame(thread))
        return thread->holds_gil || thread->activity == SNAPSHOT_ACTIVITY_GIL ||
               may_run_user_code(thread);
    if (!waits_without_end(thread))
        return true;
    if (thread->activity == SNAPSHOT_ACTIVITY_PYTHON_LOCK)
        return thread->shared || (host_awaits_signal(thread) && is_beyond_standard_library(thread));
    if (wait.purpose == HOST_WAIT_BACKWARD || thread->activity == SNAPSHOT_ACTIVITY_JOIN)
        return !wait.other || !host_python_frame(wait.other);
    return true;
}

/* Work may end in a call to Python, unless it is behind a host function that `waiter` runs. */
static bool may_work_end(const struct snapshot *snapshot, const struct snapshot_thread *waiter)
{
    const struct snapshot_wait *held = NULL;
    vector_each (wait, &snapshot->waits)
        held = wait->running_thread == waiter->id ? wait : held;
    vector_each (stream, &snapshot->streams)
        if (stream->confirmed_busy &&
            !(held && same_stream(stream->handle, stream->id, held->stream, held->stream_id)))
            return true;
    return snapshot->look == SNAPSHOT_LOOK_MOVING;
}

static bool awaits_lock_alone(const struct snapshot *snapshot, const struct snapshot_thread *waiter)
{
    if (waiter->activity != SNAPSHOT_ACTIVITY_PYTHON_LOCK || !host_python_frame(waiter) ||
        host_awaits_signal(waiter) || may_work_end(snapshot, waiter))
        return false;
    vector_each (thread, &snapshot->threads)
        if (thread->process == waiter->process && may_release_lock(snapshot, thread, waiter))
            return false;
    return true;
}

static bool has_kind(const struct diagnosis *diagnosis, enum finding_kind kind)
{
    vector_each (finding, &diagnosis->findings)
        if (finding->kind == kind)
            return true;
    return false;
}

/* That the GPU is idle or was not read is then no news, and a host function is one of its parts. */
static void drop_explained(struct diagnosis *diagnosis, const struct host_chain *chain)
{
    for (size_t i = diagnosis->findings.count; i-- > 0;) {
        struct finding *finding = &diagnosis->findings.items[i];
        bool explained = finding->kind == FINDING_IDLE ||
                         (finding->kind == FINDING_UNKNOWN && finding->gap == GAP_UNREAD);
        for (size_t j = 0; finding->kind == FINDING_STREAM_WAIT && j < chain->count; j++)
            explained |= finding->wait == chain->waits[j].callback;
        if (explained)
            vector_remove(&diagnosis->findings, finding);
    }
}

/* A signal's handler could still release a Python lock, and some programs hand a locked mutex to
 * another thread to unlock. */
static bool is_proven(const struct snapshot *snapshot, const struct deadlock *deadlock)
{
    if (deadlock->pattern != DEADLOCK_CYCLE)
        return deadlock->pattern == DEADLOCK_INHERITED;
    vector_each (thread, &snapshot->threads)
        if (deadlock->threads == 1 && thread != deadlock->first &&
            thread->process == deadlock->first->process && may_run_user_code(thread))
            return false;
    return true;
}

/* `chain` starts at the leading thread. A deadlock that it does not reach may be beside the point.
 */
static void add_deadlock(struct diagnosis *diagnosis, const struct host_chain *chain,
                         struct deadlock deadlock)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    bool goes_on = has_kind(diagnosis, FINDING_PROGRESSING) || host_since_launch(snapshot) < SECOND;
    struct finding finding = {.kind = FINDING_HOST_DEADLOCK, .priority = PRIORITY_UNKNOWN};
    if (!goes_on && deadlock.first->process == snapshot->pid)
        finding.priority = PRIORITY_STREAM;
    for (size_t i = 0; i < chain->count; i++) {
        if (chain->waits[i].thread != deadlock.first)
            continue;
        deadlock.leading = chain->waits[0].thread;
        finding.priority = PRIORITY_HOST_DEADLOCK;
        drop_explained(diagnosis, chain);
    }
    finding.deadlock = deadlock;
    finding.proven = is_proven(snapshot, &deadlock);
    finding_add(diagnosis, &finding);
}

/* Follows the waits from `start`, and leaves `mark` for each thread that has none yet. */
static struct deadlock find_cycle(const struct snapshot *snapshot,
                                  const struct snapshot_thread *start, size_t *marks, size_t mark)
{
    const struct snapshot_thread *all = snapshot->threads.items;
    const struct snapshot_thread *thread = start;
    for (; thread && !marks[thread - all]; thread = blocker_of(snapshot, thread))
        marks[thread - all] = mark;
    if (!thread || marks[thread - all] != mark)
        return (struct deadlock){0};
    struct deadlock cycle = {DEADLOCK_CYCLE, .first = thread, .threads = 1};
    while ((thread = blocker_of(snapshot, thread)) != cycle.first)
        cycle.threads++;
    return cycle;
}

void find_host_deadlocks(struct diagnosis *diagnosis)
{
    const struct snapshot *snapshot = diagnosis->gpu.snapshot;
    struct host_chain chain = host_chain_from(snapshot, host_leading_thread(snapshot));
    if (chain.count == 0)
        return;
    SCOPED_FREE size_t *marks = calloc(snapshot->threads.count, sizeof *marks);
    diagnosis->failed |= !marks;
    size_t found = 0;
    /* The chain's threads go first, so that a cycle is told from where the leading one meets it. */
    for (size_t i = 0; marks && i < chain.count + snapshot->threads.count; i++) {
        const struct snapshot_thread *thread =
            i < chain.count ? chain.waits[i].thread : &snapshot->threads.items[i - chain.count];
        struct deadlock cycle = find_cycle(snapshot, thread, marks, i + 1);
        if (cycle.first && found++ < FINDING_LIMIT)
            add_deadlock(diagnosis, &chain, cycle);
    }
    for (size_t i = 0; i < chain.count; i++) {
        const struct snapshot_thread *thread = chain.waits[i].thread;
        if (awaits_inherited_mutex(snapshot, thread))
            add_deadlock(diagnosis, &chain,
                         (struct deadlock){DEADLOCK_INHERITED, thread, .threads = 1});
        else if (awaits_lock_alone(snapshot, thread))
            add_deadlock(diagnosis, &chain,
                         (struct deadlock){DEADLOCK_PYTHON_LOCK, thread, .threads = 1});
    }
}
