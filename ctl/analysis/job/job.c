#include "ctl/analysis/job/job.h"

#include <string.h>

#include "base/table.h"
#include "ctl/analysis/job/causes.h"
#include "ctl/analysis/job/runs.h"

void job_reopen(struct job *job)
{
    vector_each (state, &job->states)
        vector_deinit(&state->ranks);
    vector_deinit(&job->states);
    vector_each (finding, &job->findings)
        job_finding_deinit(finding);
    vector_deinit(&job->findings);
    vector_each (wait, &job->waits) {
        job_side_deinit(&wait->side);
        vector_deinit(&wait->awaited);
    }
    vector_deinit(&job->waits);
    stack_tree_deinit(&job->stacks);
    size_t kept = 0;
    vector_each (rank, &job->ranks) {
        rank->culprit = false;
        rank->wait = rank->late = NULL;
        if (rank->given.is_replaced) {
            rank->ranked = rank->given.ranked;
            rank->number = rank->given.number;
            rank->world_size = rank->given.world_size;
        }
        if (rank->activity != RANK_MISSING)
            job->ranks.items[kept++] = *rank;
        else
            rank_deinit(rank);
    }
    job->ranks.count = kept;
    job->bystanders = 0;
    job->waited = 0;
}

void job_deinit(struct job *job)
{
    job_reopen(job);
    vector_each (rank, &job->ranks)
        rank_deinit(rank);
    vector_deinit(&job->ranks);
    free(TAKE(job->other_runs.file));
    free(TAKE(job->other_moments.file));
}

/* Zero for two snapshots of one process. Core dumps have no pid, so their files tell them apart. */
static int compare_processes(const struct rank *a, const struct rank *b)
{
    if (a->ranked != b->ranked)
        return a->ranked ? -1 : 1;
    if (a->number != b->number)
        return COMPARE(a->number, b->number);
    if (compare_names(a->host, b->host) != 0)
        return compare_names(a->host, b->host);
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->pid == 0 ? compare_names(a->file, b->file) : 0;
}

/* Of one process's snapshots, the newest comes first. */
static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;
    int order = compare_processes(a, b);
    return order ? order : COMPARE(b->time, a->time);
}

static void sort_ranks(struct job *job)
{
    qsort(job->ranks.items, job->ranks.count, sizeof *job->ranks.items, compare_ranks);
}

static void keep_newest(struct job *job)
{
    struct rank *ranks = job->ranks.items;
    size_t kept = 1;
    for (size_t i = 1; i < job->ranks.count; i++) {
        if (compare_processes(&ranks[kept - 1], &ranks[i]) != 0) {
            ranks[kept++] = ranks[i];
            continue;
        }
        job->superseded += ranks[i].file && ranks[i].time != ranks[kept - 1].time;
        rank_deinit(&ranks[i]);
    }
    job->ranks.count = kept;
}

static void drop_left_out(struct job *job)
{
    size_t kept = 0;
    vector_each (rank, &job->ranks) {
        if (!rank->left_out) {
            job->ranks.items[kept++] = *rank;
            continue;
        }
        struct omission *omission =
            rank->left_out == LEFT_OUT_RUN ? &job->other_runs : &job->other_moments;
        if (rank->left_out != LEFT_OUT_LIVE &&
            (omission->count++ == 0 || rank->time > omission->time)) {
            free(omission->file);
            omission->file = TAKE(rank->file);
            omission->time = rank->time;
        }
        rank_deinit(rank);
    }
    job->ranks.count = kept;
}

static bool is_inactive(const struct rank *rank)
{
    return (rank->activity == RANK_IDLE || rank->activity == RANK_BYSTANDER) &&
           rank->launch_total == 0 && !rank->nccl.communicators.count;
}

/* A rank's children inherit its number. Processes with none count as children of the whole job. */
static void find_bystanders(struct job *job)
{
    struct rank *end = job->ranks.items + job->ranks.count;
    for (struct rank *first = job->ranks.items, *next = first;
         job->ranks.items->ranked && first < end; first = next) {
        size_t active = 0;
        for (; next < end && next->ranked == first->ranked && next->number == first->number; next++)
            active += !is_inactive(next);
        first->namesakes = first->ranked ? active : 0;
        for (struct rank *rank = first; (active || !first->ranked) && rank < next; rank++)
            if (is_inactive(rank)) {
                rank->activity = RANK_BYSTANDER;
                job->bystanders++;
            }
    }
}

/* Whether the nodes that were seen hold the whole job, by what their launchers say. */
static bool has_every_node(const struct job *job)
{
    SCOPED(table_deinit) struct table hosts = {0};
    uint64_t places = 0;
    vector_each (rank, &job->ranks) {
        uint64_t host = hash_bytes(rank->host, strlen(rank->host));
        if (rank->ranked && rank->local_size && !table_get(&hosts, host) &&
            table_set(&hosts, host, rank))
            places += rank->local_size;
    }
    return !job->is_selection && places >= job->world_size;
}

static bool add_missing(struct job *job)
{
    struct rank missing = {
        .ranked = true, .activity = RANK_MISSING, .may_be_elsewhere = !has_every_node(job)};
    size_t next = 0;
    for (uint32_t number = 0; number < job->world_size; number++) {
        const struct rank *ranks = job->ranks.items;
        while (next < job->processes && ranks[next].ranked && ranks[next].number < number)
            next++;
        if (next < job->processes && ranks[next].ranked && ranks[next].number == number)
            continue;
        missing.number = number;
        if (!vector_append(&job->ranks, missing))
            return false;
    }
    return true;
}

static int compare_by_state(const void *left, const void *right)
{
    const struct rank *a = *(const struct rank *const *)left;
    const struct rank *b = *(const struct rank *const *)right;
    int order = rank_compare_states(a, b);
    return order ? order : COMPARE(a, b);
}

/* The smallest state comes first, and of equals the one with the lowest rank last. */
static int compare_states(const void *left, const void *right)
{
    const struct rank_state *a = left;
    const struct rank_state *b = right;
    if (a->standing != b->standing)
        return COMPARE(a->standing, b->standing);
    if (a->ranks.count != b->ranks.count)
        return COMPARE(a->ranks.count, b->ranks.count);
    return COMPARE(b->example, a->example);
}

static void sort_states(state_list *states)
{
    qsort(states->items, states->count, sizeof *states->items, compare_states);
    for (size_t i = 0; i < states->count; i++)
        vector_each (rank, &states->items[i].ranks)
            (*rank)->state = i;
}

static bool group_states(struct job *job)
{
    size_t count = job->ranks.count;
    SCOPED_FREE struct rank **order = calloc(count + 1, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = &job->ranks.items[i];
    qsort(order, count, sizeof *order, compare_by_state);
    for (size_t i = 0; i < count; i++) {
        struct rank_state fresh = {.example = order[i], .standing = STANDING_ORDINARY};
        bool same = i > 0 && rank_compare_states(order[i - 1], order[i]) == 0;
        if ((!same && !vector_append(&job->states, fresh)) ||
            !vector_append(&job->states.items[job->states.count - 1].ranks, order[i]))
            return false;
    }
    sort_states(&job->states);
    return true;
}

static bool settle_ranks(struct job *job)
{
    sort_ranks(job);
    keep_newest(job);
    if (job->mixes_runs && !runs_choose(job->ranks.items, job->ranks.count))
        return false;
    drop_left_out(job);
    if (!runs_identify(job->ranks.items, job->ranks.count))
        return false;
    sort_ranks(job);
    find_bystanders(job);
    job->processes = job->ranks.count;
    job->world_size = 0;
    vector_each (rank, &job->ranks) {
        job->time = MAXIMUM(job->time, rank->time);
        job->world_size = MAXIMUM(job->world_size, rank->world_size);
    }
    if (job->world_size <= JOB_WORLD_LIMIT && !add_missing(job))
        return false;
    sort_ranks(job);
    return runs_join(job->ranks.items, job->ranks.count);
}

static bool follow_waits(struct job *job)
{
    bool uncounted = false;
    bool is_in_nccl = false;
    job->counted = false;
    vector_each (rank, &job->ranks) {
        job->counted |= rank->nccl.counted;
        /* One that runs NCCL with no plugin, beside ranks that have it, is of another job. */
        uncounted |= !rank->nccl.counted && rank->nccl.communicators.count;
        is_in_nccl |=
            rank->activity == RANK_COLLECTIVE || rank->unread || rank_is_stuck_on_gpu(rank);
    }
    job->counted &= !uncounted;
    if (job->counted &&
        !causes_find(job->ranks.items, job->ranks.count, &job->findings, &job->waits))
        return false;
    return job->findings.count || is_in_nccl ||
           stacks_find_odd(job->ranks.items, job->ranks.count, &job->findings);
}

bool job_compare(struct job *job)
{
    if (!settle_ranks(job) || !follow_waits(job) || !group_states(job) || !job_compare_states(job))
        return false;
    vector_each (finding, &job->findings)
        rank_set_sort(&finding->ranks);
    sort_states(&job->states);
    return stacks_merge_ranks(job->ranks.items, job->ranks.count, &job->stacks);
}
