#include "ctl/analysis/job/cycles.h"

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

/* Most members of some exchange wait in it for this one. */
static bool is_outvoted(const struct waits *waits, const struct rank *rank)
{
    vector_each (from, &node_of(waits, rank)->in) {
        const struct exchange *exchange = waits_exchange(waits, *from);
        if (exchange && !exchange->is_transfer && waits->graph.nodes.items[*from].out.count == 1 &&
            waits->graph.nodes.items[*from].in.count > 1)
            return true;
    }
    return false;
}

enum test {
    TEST_DEPARTS,
    TEST_LATE,
    TEST_OUTVOTED,
    TEST_NONE,
};

static bool fails(const struct waits *waits, struct habits *habits, const struct rank *rank,
                  enum test test)
{
    switch (test) {
    case TEST_DEPARTS:
        return habits_departure(habits, rank, rank->wait).operation;
    case TEST_LATE:
        return is_late(waits, rank);
    case TEST_OUTVOTED:
        return is_outvoted(waits, rank);
    default:
        return true;
    }
}

/* The first test that tells some of the knot's ranks from the rest. */
static bool single_out(const struct waits *waits, struct habits *habits, uint32_t knot,
                       rank_set *ranks, enum test *test)
{
    for (*test = TEST_DEPARTS;; ++*test) {
        size_t members = 0;
        ranks->count = 0;
        for (struct rank *rank = waits->ranks; rank < waits->ranks + waits->rank_count; rank++) {
            if (node_of(waits, rank)->knot != knot)
                continue;
            members++;
            if (fails(waits, habits, rank, *test) && !vector_append(ranks, rank))
                return false;
        }
        if (*test == TEST_NONE || (ranks->count && (ranks->count < members || *test == TEST_LATE)))
            return true;
    }
}

bool cycle_judge(const struct waits *waits, struct habits *habits, uint32_t knot,
                 struct job_finding *finding)
{
    enum test test;
    if (!single_out(waits, habits, knot, &finding->ranks, &test) || !finding->ranks.count)
        return false;
    const struct rank *first = finding->ranks.items[0];
    struct departure departure =
        test == TEST_DEPARTS ? habits_departure(habits, first, first->wait) : (struct departure){0};
    const struct exchange *awaiting = find_awaiting(waits, first, departure.usual);
    if (!awaiting || !waits_side(waits, awaiting, &finding->theirs))
        return false;
    bool left_out = departure.operation && !departure.is_new && !exchange_part(awaiting, first);
    finding->kind = test == TEST_LATE ? JOB_HOLDUP : left_out ? JOB_SKIPPED : JOB_DEADLOCK;
    finding->usual = departure.usual;
    if (test != TEST_NONE)
        finding->basis = departure.usual       ? BASIS_HISTORY
                         : departure.operation ? BASIS_SIBLINGS
                                               : BASIS_MAJORITY;
    finding->own.rank = first;
    finding->own.operation = departure.operation ? departure.operation : first->wait;
    vector_each (rank, &finding->ranks)
        if (rank_compare_calls(*rank, (*rank)->wait, first, first->wait) == 0 &&
            !vector_append(&finding->own.ranks, *rank))
            return false;
    return true;
}
