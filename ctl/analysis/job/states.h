/* A job's ranks, grouped by state. One thread at a time. */
#pragma once

#include "ctl/analysis/job/rank.h"

/* Borrowed ranks, in rank order. */
typedef VECTOR(struct rank *) rank_set;

/* In the order of the report. */
enum standing {
    STANDING_CULPRIT,
    STANDING_SILENT,
    STANDING_ORDINARY,
    STANDING_REFERENCE, /* what the others are compared with */
};

struct rank_state {
    rank_set ranks;
    const struct rank *example; /* the first of them */
    enum standing standing;
};

typedef VECTOR(struct rank_state) state_list;

/* Groups an array that is in rank order and outlives the states. The smallest state comes first,
 * and of equals the one with the lowest rank last. */
bool states_group(struct rank *ranks, size_t count, state_list *states);
void states_deinit(state_list *states);

/* Puts the states in the order of their standing, and tells each rank where its own is. */
void states_sort(state_list *states);

/* Restores rank order. */
void rank_set_sort(rank_set *set);
