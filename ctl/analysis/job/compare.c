/* Which states stand out, from their kernels' names and counts. */
#include "ctl/analysis/job/job.h"

enum {
    OWN_FINDING_LIMIT = 8
};

struct comparison {
    struct job *job;
    struct rank_state *reference; /* the ranks that wait; NULL when none do */
    bool stragglers;              /* some have been found */
    bool failed;
};

/* The largest state that waits for peers. Outside collectives that takes a stuck majority, or half
 * that spin while the other half is idle and does not wait for them. */
static struct rank_state *find_reference(const state_list *states)
{
    struct rank_state *collective = NULL;
    struct rank_state *largest = NULL;
    struct rank_state *spinning = NULL;
    size_t answering = 0;
    size_t idle = 0;
    vector_each (state, states) {
        if (state->example->activity == RANK_COLLECTIVE)
            collective = state;
        if (state->example->ranked && state->example->kind == FINDING_SPIN_WAIT)
            spinning = state;
        if (state->example->activity == RANK_IDLE && !state->example->meets)
            idle += state->ranks.count;
        if (state->example->activity < RANK_UNREACHABLE) {
            largest = state;
            answering += state->ranks.count;
        }
    }
    if (collective || !largest)
        return collective;
    if (spinning && spinning->ranks.count == idle && idle * 2 == answering)
        return spinning;
    bool majority = largest->ranks.count * 2 > answering;
    return majority && largest->example->ranked && largest->example->activity == RANK_STUCK
               ? largest
               : NULL;
}

/* Whether `rank` has launched something more often than `other`. */
static bool is_ahead(const struct rank *rank, const struct rank *other)
{
    vector_each (launches, &rank->launches) {
        if (launches->count > rank_launch_count(other, launches->operation))
            return true;
    }
    return false;
}

/* The kind of finding that blames a state, or JOB_OWN for none. */
static enum job_finding_kind blame_for(const struct comparison *comparison,
                                       const struct rank_state *state)
{
    const struct rank *rank = state->example;
    if (rank->culprit || rank->wait)
        return JOB_OWN;
    if (rank->activity == RANK_UNREACHABLE || rank->activity == RANK_MISSING)
        return JOB_UNREACHABLE;
    /* Work that was not read may wait in the same place as the reference. */
    if (!comparison->reference || state == comparison->reference || rank->unread ||
        rank->activity == RANK_BYSTANDER)
        return JOB_OWN;
    const struct rank *waiting = comparison->reference->example;
    if (!ranks_may_share_a_job(rank, waiting))
        return JOB_OWN;
    /* Hosts run ahead of their GPUs, so behind a straggler the counts differ by chance. */
    if (rank->activity == RANK_COLLECTIVE) {
        bool same =
            rank->blocks == waiting->blocks && compare_names(rank->running, waiting->running) == 0;
        return comparison->stragglers && same ? JOB_OWN : JOB_MISMATCH;
    }
    /* An idle rank has finished all that it launched: unless it is behind, that was not this. */
    if (rank->activity == RANK_IDLE && waiting->activity == RANK_COLLECTIVE &&
        waiting->launch_total && (is_ahead(rank, waiting) || !is_ahead(waiting, rank)))
        return comparison->stragglers ? JOB_OWN : JOB_MISMATCH;
    return JOB_STRAGGLER;
}

/* Adds the state to `finding`, or to a new one if that is NULL, and gives the finding. */
static struct job_finding *name_state(struct comparison *comparison, struct job_finding *finding,
                                      enum job_finding_kind kind, const struct rank_state *state)
{
    finding = finding ? finding : vector_push(&comparison->job->findings);
    comparison->failed |= !finding || !vector_append(&finding->examples, state->ranks.items[0]);
    if (comparison->failed)
        return NULL;
    finding->kind = kind;
    finding->reference = comparison->reference ? comparison->reference->example : NULL;
    vector_each (rank, &state->ranks)
        comparison->failed |= !vector_append(&finding->ranks, *rank);
    return finding;
}

/* One finding for the states that deserve it, of those with an activity from `first` to `last`. */
static bool blame(struct comparison *comparison, enum job_finding_kind kind,
                  enum rank_activity first, enum rank_activity last)
{
    struct job_finding *finding = NULL;
    vector_each (state, &comparison->job->states) {
        if (state->example->activity < first || state->example->activity > last ||
            blame_for(comparison, state) != kind)
            continue;
        state->standing = kind == JOB_UNREACHABLE ? STANDING_SILENT : STANDING_CULPRIT;
        finding = name_state(comparison, finding, kind, state);
    }
    return finding != NULL;
}

static void add_own_findings(struct comparison *comparison, enum rank_activity first,
                             enum rank_activity last)
{
    for (enum rank_activity activity = first; activity <= last; activity++) {
        size_t added = 0;
        vector_each (state, &comparison->job->states) {
            if (rank_activity(state->example) != activity || state->example->culprit ||
                added++ >= OWN_FINDING_LIMIT)
                continue;
            name_state(comparison, NULL, JOB_OWN, state);
            if (activity == RANK_STUCK && state != comparison->reference)
                state->standing = STANDING_CULPRIT;
        }
    }
}

/* Beside what the waits or the stacks have shown. */
static bool add_remainder(struct job *job)
{
    struct comparison comparison = {.job = job};
    struct rank_state *waiting = NULL;
    vector_each (state, &job->states) {
        if (state->example->culprit)
            state->standing = rank_is_silent(state->example) ? STANDING_SILENT : STANDING_CULPRIT;
        else if (rank_activity(state->example) == RANK_COLLECTIVE)
            waiting = state;
    }
    if (waiting)
        waiting->standing = STANDING_REFERENCE;
    size_t found = job->findings.count;
    add_own_findings(&comparison, RANK_STUCK, RANK_STUCK);
    /* A kernel that hangs beside NCCL's may be what starves them. */
    if (found == 1 && job->findings.items->kind == JOB_NETWORK) {
        struct job_finding network = job->findings.items[0];
        job->findings.items[0] = job->findings.items[job->findings.count - 1];
        job->findings.items[job->findings.count - 1] = network;
    }
    if (job->findings.count == 0) {
        add_own_findings(&comparison, RANK_PROGRESSING, RANK_PROGRESSING);
        if (waiting)
            name_state(&comparison, NULL, waiting->example->ended ? JOB_OWN : JOB_PROGRESSING,
                       waiting);
        add_own_findings(&comparison, RANK_UNKNOWN, RANK_IDLE);
    }
    blame(&comparison, JOB_UNREACHABLE, RANK_UNREACHABLE, RANK_UNREACHABLE);
    blame(&comparison, JOB_UNREACHABLE, RANK_MISSING, RANK_MISSING);
    return !comparison.failed;
}

bool job_compare_states(struct job *job)
{
    struct rank_state *reference = find_reference(&job->states);
    /* NCCL knows nothing of a job's own collectives, such as vLLM's all-reduce. */
    bool most_spin = reference && reference->example->kind == FINDING_SPIN_WAIT;
    if (job->findings.count || (job->counted && !most_spin))
        return add_remainder(job);
    struct comparison comparison = {job, reference, .failed = false};
    bool in_collective = reference && reference->example->activity == RANK_COLLECTIVE;
    bool unread = false;
    if (reference)
        reference->standing = STANDING_REFERENCE;
    vector_each (rank, &job->ranks) {
        unread |= rank->unread;
        if (reference && rank->activity == reference->example->activity)
            job->waited = MAXIMUM(job->waited, rank->since_launch);
    }
    if (in_collective && job->waited < RANK_LEAST_WAIT) {
        add_own_findings(&comparison, RANK_STUCK, RANK_STUCK);
        name_state(&comparison, NULL, JOB_PROGRESSING, reference);
        comparison.reference = NULL;
    }
    bool stragglers = false;
    for (enum rank_activity activity = RANK_STUCK; activity <= RANK_PROGRESSING; activity++)
        stragglers |= blame(&comparison, JOB_STRAGGLER, activity, activity);
    comparison.stragglers = stragglers;
    blame(&comparison, JOB_MISMATCH, RANK_STUCK, RANK_COLLECTIVE);
    if (!in_collective)
        add_own_findings(&comparison, RANK_STUCK, RANK_STUCK);
    if (job->findings.count == 0 && !in_collective)
        add_own_findings(&comparison, RANK_UNKNOWN, RANK_PROGRESSING);
    blame(&comparison, JOB_UNREACHABLE, RANK_UNREACHABLE, RANK_UNREACHABLE);
    blame(&comparison, JOB_UNREACHABLE, RANK_MISSING, RANK_MISSING);
    if (job->findings.count == 0 && in_collective) {
        name_state(&comparison, NULL, unread ? JOB_SOME_UNREAD : JOB_ALL_WAIT, reference);
        if (unread)
            add_own_findings(&comparison, RANK_UNKNOWN, RANK_PROGRESSING);
    }
    return !comparison.failed;
}
