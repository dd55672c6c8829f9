/* A job's ranks, grouped by state. One thread at a time. */
#pragma once

#include "base/buffer.h"
#include "ctl/analysis/job/rank.h"

/* Borrowed ranks, in rank order. */
typedef VECTOR(const struct rank *) rank_set;

/* In the order of the report. */
enum standing {
    STANDING_CULPRIT,
    STANDING_SILENT,
    STANDING_ORDINARY,
    STANDING_REFERENCE, /* what the others are compared with */
};

struct state {
    rank_set ranks;
    const struct rank *example; /* the first of them */
    enum standing standing;
};

typedef VECTOR(struct state) state_list;

/* Groups an array that is in rank order and outlives the states. The smallest state comes first,
 * and of equals the one with the lowest rank last. */
bool states_group(const struct rank *ranks, size_t count, state_list *states);
void states_deinit(state_list *states);

/* Puts the states in the order of their standing. */
void states_sort(state_list *states);

/* The job's `findings`, or NULL when out of memory. Gives each state its standing. */
json_object *states_compare(state_list *states);

/* "in AllReduce_Sum_f32_RING_LL (2 blocks), after 12 collective launches" */
void state_describe(const struct state *state, struct buffer *text);

/* Adds the ranks of a state; rank_set_sort() restores the order afterwards. */
bool rank_set_add(rank_set *set, const struct state *state);
void rank_set_sort(rank_set *set);
void rank_set_deinit(rank_set *set);

/* "rank 3", "ranks 0-2,4-7" or "pid 4711 on node3", cut short when it is long. */
void rank_set_label(const rank_set *set, struct buffer *text);

/* The numbers of those that have one. The caller owns the array. */
json_object *rank_set_numbers(const rank_set *set);
