#include "ctl/analysis/job/votes.h"

#include <string.h>

/* Whether a rank that waits in it is itself awaited by one that it lacks. Elsewhere in a cycle, an
 * exchange lacks those that are merely held up, and its numbers say nothing of who is wrong. */
static bool is_disputed(const struct waits *waits, uint32_t exchange)
{
    const struct graph_node *nodes = waits->graph.nodes.items;
    vector_each (lacked, &nodes[exchange].out) {
        vector_each (other, &nodes[*lacked].out) {
            vector_each (awaited, &nodes[*other].out) {
                vector_each (back, &nodes[*awaited].out)
                    if (*back == exchange && waits_rank(waits, *lacked))
                        return true;
            }
        }
    }
    return false;
}

bool ranks_made_the_same_last_call(const struct rank *a, const struct rank *b)
{
    const struct snapshot_nccl *left = &a->nccl;
    const struct snapshot_nccl *right = &b->nccl;
    return left->operations.count && right->operations.count &&
           rank_compare_calls(a, &left->operations.items[left->operations.count - 1], b,
                              &right->operations.items[right->operations.count - 1]) == 0;
}

/* The members of other groups that make the part's call, whose hosts have come as far as
 * `member`'s, and that have called as many collectives of theirs. */
static size_t count_siblings(const struct waits *waits, const struct part *part,
                             const struct member *member)
{
    size_t count = 0;
    for (const struct rank *rank = waits->ranks; rank < waits->ranks + waits->rank_count; rank++) {
        for (size_t i = ranks_made_the_same_last_call(rank, member->rank)
                            ? rank->nccl.operations.count
                            : 0;
             i-- > 0;) {
            const struct snapshot_operation *operation = &rank->nccl.operations.items[i];
            const struct snapshot_communicator *own = rank_communicator(rank, operation);
            if (rank_compare_calls(rank, operation, part->rank, part->operation) != 0)
                continue;
            count += own->id != member->communicator->id &&
                     own->size == member->communicator->size &&
                     own->collectives == member->communicator->collectives;
            break;
        }
    }
    return count;
}

static struct vote vote_on(const struct waits *waits, const struct exchange *exchange)
{
    const struct graph_node *node = &waits->graph.nodes.items[waits_exchange_node(waits, exchange)];
    if (exchange->is_transfer || exchange_has_unseen(exchange))
        return (struct vote){0};
    if (node->in.count != node->out.count)
        return (struct vote){node->in.count < node->out.count ? &node->in : &node->out,
                             BASIS_MAJORITY};
    const struct member *sides[2] = {NULL};
    const struct member *member;
    for (size_t i = 0; (member = exchange_member(exchange, i)); i++)
        sides[exchange_was_called(exchange, member)] = member;
    if (!sides[0] || !sides[1] || !ranks_made_the_same_last_call(sides[0]->rank, sides[1]->rank))
        return (struct vote){0};
    size_t lacked = count_siblings(waits, exchange->parts, sides[0]);
    size_t waiting = count_siblings(waits, exchange->parts, sides[1]);
    if (!lacked == !waiting)
        return (struct vote){0};
    return (struct vote){lacked ? &node->in : &node->out, BASIS_SIBLINGS};
}

static uint32_t size_of(const struct exchange *exchange)
{
    return exchange->is_transfer ? 2 : exchange->team->size;
}

static bool are_same_ranks(const node_list *a, const node_list *b)
{
    return a && b && a->count == b->count &&
           memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

/* A larger group lacks whoever is held up in a smaller one, so the smallest decide, if they agree.
 */
struct vote votes_find_minority(const struct waits *waits, uint32_t knot)
{
    struct vote found = {0};
    uint32_t least = UINT32_MAX;
    vector_each (exchange, &waits->exchanges.all) {
        uint32_t node = waits_exchange_node(waits, exchange);
        if (waits->graph.nodes.items[node].knot != knot || size_of(exchange) > least ||
            exchange->is_vague || !is_disputed(waits, node))
            continue;
        struct vote vote = vote_on(waits, exchange);
        bool agrees = size_of(exchange) < least || are_same_ranks(vote.losers, found.losers);
        found = agrees ? vote : (struct vote){0};
        least = size_of(exchange);
    }
    return found;
}
