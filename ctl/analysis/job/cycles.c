#include "ctl/analysis/job/cycles.h"

#include "ctl/analysis/job/votes.h"

static const struct graph_node *node_of(const struct waits *waits, const struct rank *rank)
{
    return &waits->graph.nodes.items[waits_rank_node(waits, rank)];
}

/* An exchange that waits for the rank, or NULL: if there is one, that at the line of `usual`, and
 * else one that it has not called. */
static const struct exchange *find_awaiting(const struct waits *waits, const struct rank *rank,
                                            const struct snapshot_operation *usual)
{
    const struct exchange *best = NULL;
    int highest = -1;
    vector_each (from, &node_of(waits, rank)->in) {
        const struct exchange *exchange = waits_exchange(waits, *from);
        if (!exchange)
            continue;
        const struct part *part = exchange->parts;
        int score = 2 * (usual && rank_communicator(rank, usual)->id ==
                                      rank_communicator(part->rank, part->operation)->id) +
                    !exchange_part(exchange, rank);
        if (score > highest) {
            highest = score;
            best = exchange;
        }
    }
    return best;
}

/* Its host has a call still to make, and does not wait for its GPU. */
static bool is_late(const struct waits *waits, const struct rank *rank)
{
    const struct exchange *exchange = find_awaiting(waits, rank, NULL);
    return rank->host_is_apart && exchange && !exchange_part(exchange, rank);
}

enum test {
    TEST_DEPARTS,
    TEST_LATE,
    TEST_OUTVOTED,
    TEST_NONE,
};

struct trial {
    const struct waits *waits;
    struct habits *habits;
    uint32_t knot;
    struct vote vote;
    enum test test;
};

static bool is_outvoted(const struct trial *trial, const struct rank *rank)
{
    const node_list *losers = trial->vote.losers;
    for (size_t i = 0; losers && i < losers->count; i++)
        if (losers->items[i] == waits_rank_node(trial->waits, rank))
            return true;
    return false;
}

static bool fails(const struct trial *trial, const struct rank *rank)
{
    switch (trial->test) {
    case TEST_DEPARTS:
        return (!trial->vote.losers || is_outvoted(trial, rank)) &&
               habits_departure(trial->habits, rank, rank->wait).operation;
    case TEST_LATE:
        return is_late(trial->waits, rank);
    case TEST_OUTVOTED:
        return is_outvoted(trial, rank);
    default:
        return true;
    }
}

/* The first test that tells some of the knot's ranks from the rest. */
static bool single_out(struct trial *trial, struct job_finding *finding)
{
    const struct waits *waits = trial->waits;
    rank_set *ranks = &finding->ranks;
    for (trial->test = TEST_DEPARTS;; trial->test++) {
        size_t members = 0;
        ranks->count = 0;
        for (struct rank *rank = waits->ranks; rank < waits->ranks + waits->rank_count; rank++) {
            if (node_of(waits, rank)->knot != trial->knot)
                continue;
            members++;
            finding->may_be_buffered |=
                rank->wait && rank->wait->kind == SNAPSHOT_OPERATION_SEND &&
                rank->wait->state == SNAPSHOT_STATE_QUEUED &&
                (rank->ended ? rank_was_aborted(rank) : rank->wait->behind_own_work);
            if (fails(trial, rank) && !vector_append(ranks, rank))
                return false;
        }
        if (trial->test == TEST_NONE ||
            (ranks->count && (ranks->count < members || trial->test == TEST_LATE)))
            return true;
    }
}

bool cycle_judge(const struct waits *waits, struct habits *habits, uint32_t knot,
                 struct job_finding *finding)
{
    struct trial trial = {waits, habits, knot, .vote = votes_find_minority(waits, knot)};
    if (!single_out(&trial, finding) || !finding->ranks.count)
        return false;
    enum test test = trial.test;
    const struct rank *first = finding->ranks.items[0];
    struct departure departure =
        test == TEST_DEPARTS ? habits_departure(habits, first, first->wait) : (struct departure){0};
    const struct exchange *awaiting = find_awaiting(waits, first, departure.usual);
    if (!awaiting || !waits_side(waits, awaiting, &finding->theirs))
        return false;
    bool has_gone_on =
        departure.operation
            ? !departure.is_new
            : test == TEST_OUTVOTED && ranks_made_the_same_last_call(first, finding->theirs.rank);
    bool left_out = has_gone_on && !exchange_part(awaiting, first);
    finding->kind = test == TEST_LATE ? JOB_HOLDUP : left_out ? JOB_SKIPPED : JOB_DEADLOCK;
    finding->usual = departure.usual;
    if (test != TEST_NONE)
        finding->basis = departure.usual       ? BASIS_HISTORY
                         : departure.operation ? BASIS_SIBLINGS
                                               : trial.vote.basis;
    finding->own.rank = first;
    finding->own.operation = departure.operation ? departure.operation : first->wait;
    vector_each (rank, &finding->ranks)
        if (rank_compare_calls(*rank, (*rank)->wait, first, first->wait) == 0 &&
            !vector_append(&finding->own.ranks, *rank))
            return false;
    return true;
}
