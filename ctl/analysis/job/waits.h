/* Who waits for whom. Its graph has a node for each rank, then one for each exchange, one for
 * meetings on the host, and last one for the ranks that were not seen. A rank leads to the
 * exchanges that it waits in, and those to the ranks that they lack. It borrows from the job. One
 * thread at a time. */
#pragma once

#include "ctl/analysis/job/findings.h"
#include "ctl/analysis/job/graph.h"
#include "ctl/analysis/job/outlook.h"

/* Zeroed is empty. */
struct waits {
    struct rank *ranks;
    uint32_t rank_count;
    struct exchanges exchanges;
    struct outlook outlook;
    struct graph graph;
    int64_t longest; /* of any rank's unfinished operations */
    bool doubts_own_work;
};

/* Also sets each rank's `wait` and `wants_gpu`. False when out of memory. */
bool waits_init(struct waits *waits, struct rank *ranks, size_t count);
void waits_deinit(struct waits *waits);

static inline uint32_t waits_rank_node(const struct waits *waits, const struct rank *rank)
{
    return (uint32_t)(rank - waits->ranks);
}

static inline uint32_t waits_exchange_node(const struct waits *waits,
                                           const struct exchange *exchange)
{
    return waits->rank_count + (uint32_t)(exchange - waits->exchanges.all.items);
}

/* NULL for a node of another kind. */
struct rank *waits_rank(const struct waits *waits, uint32_t node);
const struct exchange *waits_exchange(const struct waits *waits, uint32_t node);

/* A rank that waits in it, with its operation, and all that do; `ranks` is the caller's to free. */
bool waits_side(const struct waits *waits, const struct exchange *exchange, struct job_side *side);

/* The members of an operation's communicator that were seen, in rank order. */
bool waits_members(const struct waits *waits, const struct job_side *side, rank_set *members);

/* Adds the waits, nearest first to `ends`. Those at one distance and one line become one. */
bool waits_summarize(struct waits *waits, const node_list *ends, wait_summary *summary);
