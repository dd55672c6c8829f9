#include "ctl/analysis/job/states.h"

#include <inttypes.h>
#include <string.h>

enum {
    LABEL_RUN_LIMIT = 8,
    LABEL_PROCESS_LIMIT = 3,
};

static int compare_places(const void *left, const void *right)
{
    return COMPARE(*(const struct rank *const *)left, *(const struct rank *const *)right);
}

static int compare_by_state(const void *left, const void *right)
{
    int order = strcmp((*(const struct rank *const *)left)->state,
                       (*(const struct rank *const *)right)->state);
    return order ? order : compare_places(left, right);
}

static int compare_states(const void *left, const void *right)
{
    const struct state *a = left;
    const struct state *b = right;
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
}

bool states_group(const struct rank *ranks, size_t count, state_list *states)
{
    SCOPED_FREE const struct rank **order = calloc(count + 1, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = &ranks[i];
    qsort(order, count, sizeof *order, compare_by_state);

    struct state *state = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!state || strcmp(state->example->state, order[i]->state) != 0) {
            state = vector_push(states);
            if (!state)
                return false;
            *state = (struct state){.example = order[i], .standing = STANDING_ORDINARY};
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
        rank_set_deinit(&state->ranks);
    vector_deinit(states);
}

void state_describe(const struct state *state, struct buffer *text)
{
    const struct rank *rank = state->example;
    buffer_printf(text, "%s", rank->doing);
    if (rank->launch_total && rank->activity != RANK_PROGRESSING &&
        rank->activity != RANK_UNREACHABLE)
        buffer_printf(text, ", after %" PRId64 " collective launch%s", rank->launch_total,
                      rank->launch_total == 1 ? "" : "es");
}

bool rank_set_add(rank_set *set, const struct state *state)
{
    const struct rank **added = vector_extend(set, state->ranks.count);
    if (added)
        memcpy(added, state->ranks.items, state->ranks.count * sizeof *added);
    return added != NULL;
}

void rank_set_sort(rank_set *set)
{
    if (set->count)
        qsort(set->items, set->count, sizeof *set->items, compare_places);
}

void rank_set_deinit(rank_set *set)
{
    vector_deinit(set);
}

/* Appends the run of consecutive numbers that starts at `next`, and gives the index after it. */
static size_t label_run(const rank_set *set, size_t next, struct buffer *text)
{
    uint32_t first = set->items[next]->number;
    uint32_t last = first;
    for (; next < set->count && set->items[next]->ranked; next++) {
        if (set->items[next]->number - last > 1)
            break;
        last = set->items[next]->number;
    }
    buffer_printf(text, "%u", first);
    if (last != first)
        buffer_printf(text, "-%u", last);
    return next;
}

void rank_set_label(const rank_set *set, struct buffer *text)
{
    size_t next = 0;
    for (int runs = 0; next < set->count && set->items[next]->ranked && runs < LABEL_RUN_LIMIT;
         runs++) {
        const char *noun = set->count == 1 ? "rank " : "ranks ";
        buffer_printf(text, "%s", runs ? "," : noun);
        next = label_run(set, next, text);
    }
    for (; next < MINIMUM(set->count, LABEL_PROCESS_LIMIT); next++) {
        const struct rank *rank = set->items[next];
        buffer_printf(text, "%s", next ? ", " : "");
        if (rank->pid == 0 && rank->file)
            buffer_printf(text, "%s", rank->file);
        else
            buffer_printf(text, "pid %u on %s", rank->pid, rank->host);
    }
    if (next < set->count)
        buffer_printf(text, " and %zu more", set->count - next);
}

json_object *rank_set_numbers(const rank_set *set)
{
    json_object *numbers = json_object_new_array();
    vector_each (rank, set) {
        if ((*rank)->ranked)
            json_push(numbers, json_object_new_int64((*rank)->number));
    }
    return numbers;
}
