/* What a rank's host is doing. */
#include <string.h>

#include "ctl/analysis/host_threads.h"
#include "ctl/analysis/job/rank.h"
#include "ctl/analysis/process/host.h"

enum {
    STACK_LIMIT = 16 /* the innermost */
};

static bool mentions(const char *text, const char *const *parts)
{
    for (; text && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

/* Whether the user's innermost line has called something that needs other ranks. */
static bool meets_others(const struct snapshot_thread *thread)
{
    static const char *const files[] = {"/torch/distributed/distributed_c10d.py",
                                        "/torch/distributed/rendezvous.py",
                                        "/torch/distributed/c10d_logger.py", NULL};
    static const char *const functions[] = {
        "c10d", "4gloo", "ncclCommInit", "ncclCommSplit", "ncclGroupEnd", "MPI_", NULL};
    const struct snapshot_frame *user = host_user_frame(thread, NULL);
    vector_each (frame, &thread->frames) {
        if (frame == user)
            break;
        if (frame->python ? mentions(frame->file, files) : mentions(frame->function, functions))
            return true;
    }
    return false;
}

/* One look cannot tell a checkpoint that is being written from a disk that hangs. */
static bool may_go_on(const struct snapshot_thread *thread)
{
    return thread->moving || thread->timed || thread->activity == SNAPSHOT_ACTIVITY_RUNNING ||
           thread->activity == SNAPSHOT_ACTIVITY_SLEEP ||
           thread->activity == SNAPSHOT_ACTIVITY_WRITE || thread->uninterruptible;
}

static bool copy_stack(struct rank *rank, const struct snapshot_thread *thread)
{
    const struct snapshot_frame *frames[STACK_LIMIT];
    size_t count = 0;
    if ((frames[0] = host_library_frame(thread)))
        count++;
    for (const struct snapshot_frame *frame = NULL;
         count < STACK_LIMIT && (frame = host_user_frame(thread, frame));)
        frames[count++] = frame;
    while (count)
        if (!frames_append_copy(&rank->stack, frames[--count]))
            return false;
    return true;
}

bool rank_read_host(struct rank *rank, const struct snapshot *snapshot)
{
    struct host_chain chain = host_chain_from(snapshot, host_leading_thread(snapshot));
    const struct snapshot_launch *latest =
        snapshot->launches.count ? &snapshot->launches.items[snapshot->launches.count - 1] : NULL;
    if (!chain.count)
        return !latest || !latest->site.function ||
               frames_append_copy(&rank->last_site, &latest->site);
    bool is_in_cuda = false;
    for (size_t i = 0; i < chain.count; i++) {
        rank->meets |= meets_others(chain.waits[i].thread);
        is_in_cuda |= chain.waits[i].call != NULL;
    }
    const struct snapshot_thread *last = chain.waits[chain.count - 1].thread;
    rank->may_end |= rank->activity != RANK_STUCK && (rank->meets || may_go_on(last));
    /* A thread that runs may be polling the GPU. */
    rank->host_is_apart = !is_in_cuda && !rank->meets &&
                          last->activity != SNAPSHOT_ACTIVITY_RUNNING &&
                          last->activity != SNAPSHOT_ACTIVITY_UNKNOWN;
    return copy_stack(rank, chain.waits[0].thread);
}

bool rank_died_at_work(const struct rank *rank, const struct rank *other)
{
    return rank->ended && rank->ranked && rank->activity != RANK_BYSTANDER && !rank->stack.count &&
           !rank->meets && rank->time >= other->started &&
           elapsed(rank->time, other->time) >= END_SLACK && ranks_may_share_a_job(rank, other);
}

int rank_compare_stacks(const struct rank *a, const struct rank *b)
{
    for (size_t i = 0; i < MINIMUM(a->stack.count, b->stack.count); i++) {
        int order = compare_frames(&a->stack.items[i], &b->stack.items[i]);
        if (order)
            return order;
    }
    return COMPARE(a->stack.count, b->stack.count);
}
