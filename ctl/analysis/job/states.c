#include "ctl/analysis/job/states.h"

static int compare_places(const void *left, const void *right)
{
    return COMPARE(*(const struct rank *const *)left, *(const struct rank *const *)right);
}

static int compare_by_state(const void *left, const void *right)
{
    int order =
        rank_compare_states(*(const struct rank *const *)left, *(const struct rank *const *)right);
    return order ? order : compare_places(left, right);
}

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

void states_sort(state_list *states)
{
    if (states->count)
        qsort(states->items, states->count, sizeof *states->items, compare_states);
    for (size_t i = 0; i < states->count; i++)
        vector_each (rank, &states->items[i].ranks)
            (*rank)->state = i;
}

bool states_group(struct rank *ranks, size_t count, state_list *states)
{
    SCOPED_FREE struct rank **order = calloc(count + 1, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = &ranks[i];
    qsort(order, count, sizeof *order, compare_by_state);

    struct rank_state *state = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!state || rank_compare_states(state->example, order[i]) != 0) {
            state = vector_push(states);
            if (!state)
                return false;
            *state = (struct rank_state){.example = order[i], .standing = STANDING_ORDINARY};
        }
        if (!vector_append(&state->ranks, order[i]))
            return false;
    }
    states_sort(states);
    return true;
}

void states_deinit(state_list *states)
{
    vector_each (state, states)
        vector_deinit(&state->ranks);
    vector_deinit(states);
}

void rank_set_sort(rank_set *set)
{
    if (set->count)
        qsort(set->items, set->count, sizeof *set->items, compare_places);
}
