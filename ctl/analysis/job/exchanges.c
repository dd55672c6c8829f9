#include "ctl/analysis/job/exchanges.h"

#include "snapshot/operation.h"

enum difference operations_differ(const struct snapshot_operation *a,
                                  const struct snapshot_operation *b)
{
    bool transfers = operation_is_transfer(a->kind) && operation_is_transfer(b->kind);
    if (a->kind != b->kind && !transfers)
        return DIFFERENCE_OPERATION;
    if (operation_has_root(a->kind) && a->peer != b->peer)
        return DIFFERENCE_ROOT;
    /* Those that do no arithmetic move bytes. */
    bool reduces = a->kind == SNAPSHOT_OPERATION_ALL_REDUCE ||
                   a->kind == SNAPSHOT_OPERATION_REDUCE ||
                   a->kind == SNAPSHOT_OPERATION_REDUCE_SCATTER;
    if (!reduces && a->count * operation_element_size(a->element) ==
                        b->count * operation_element_size(b->element))
        return DIFFERENCE_NONE;
    if (a->element != b->element)
        return DIFFERENCE_TYPE;
    return a->count != b->count ? DIFFERENCE_COUNT : DIFFERENCE_NONE;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = COMPARE(a->communicator->id, b->communicator->id);
    order = order ? order : COMPARE(a->communicator->rank, b->communicator->rank);
    return order ? order : COMPARE(a->rank, b->rank);
}

bool exchanges_list_members(struct exchanges *exchanges, struct rank *ranks, size_t count)
{
    for (struct rank *rank = ranks; rank < ranks + count; rank++) {
        vector_each (communicator, &rank->nccl.communicators)
            if (!vector_append(&exchanges->members, (struct member){rank, communicator}))
                return false;
    }
    vector_sort(&exchanges->members, compare_members);
    vector_each (member, &exchanges->members) {
        bool is_new = member == exchanges->members.items ||
                      member[-1].communicator->id != member->communicator->id;
        if (is_new && !vector_append(&exchanges->teams, (struct team){.members = member}))
            return false;
        struct team *team = &exchanges->teams.items[exchanges->teams.count - 1];
        team->count++;
        team->size = MAXIMUM(team->size, member->communicator->size);
        team->size = MAXIMUM(team->size, member->communicator->rank + 1);
        team->may_be_larger = !member->communicator->size && team->count < count;
    }
    return true;
}

static int find_team(const void *id, const void *team)
{
    return COMPARE(*(const uint64_t *)id, ((const struct team *)team)->members->communicator->id);
}

const struct team *exchanges_team(const struct exchanges *exchanges, uint64_t id)
{
    return bsearch(&id, exchanges->teams.items, exchanges->teams.count, sizeof(struct team),
                   find_team);
}

static int find_member(const void *rank, const void *member)
{
    return COMPARE(*(const uint32_t *)rank, ((const struct member *)member)->communicator->rank);
}

const struct member *team_member(const struct team *team, uint32_t rank)
{
    return bsearch(&rank, team->members, team->count, sizeof *team->members, find_member);
}

static int find_part(const void *rank, const void *part)
{
    return COMPARE((const struct rank *)rank, ((const struct part *)part)->rank);
}

const struct part *exchange_part(const struct exchange *exchange, const struct rank *rank)
{
    return bsearch(rank, exchange->parts, exchange->count, sizeof *exchange->parts, find_part);
}

const struct part *exchange_member_part(const struct exchange *exchange,
                                        const struct member *member)
{
    const struct part *part = exchange_part(exchange, member->rank);
    while (part && part > exchange->parts && part[-1].rank == member->rank)
        part--;
    for (; part && part < exchange->parts + exchange->count && part->rank == member->rank; part++)
        if (rank_communicator(part->rank, part->operation) == member->communicator)
            return part;
    return NULL;
}

bool exchange_was_called(const struct exchange *exchange, const struct member *member)
{
    const struct part *first = exchange->parts;
    const struct snapshot_communicator *communicator = member->communicator;
    if (!exchange->is_transfer)
        return communicator->collectives >= first->operation->sequence;
    bool sends = communicator->rank == first->from;
    vector_each (peer, &communicator->peers)
        if (peer->rank == (sends ? first->to : first->from))
            return (sends ? peer->sends : peer->receives) >= first->operation->sequence;
    return false;
}

const struct member *exchange_member(const struct exchange *exchange, size_t index)
{
    const struct team *team = exchange->team;
    if (!exchange->is_transfer)
        return index < team->count ? &team->members[index] : NULL;
    const struct member *from = team_member(team, exchange->parts->from);
    const struct member *to = team_member(team, exchange->parts->to);
    const struct member *seen[] = {from ? from : to, from ? to : NULL};
    return index < COUNT_OF(seen) ? seen[index] : NULL;
}

/* One with no root ends only once all have called it, unless an abort ends it. */
static bool shows_all_have_called(const struct part *part)
{
    return part->operation->state == SNAPSHOT_STATE_DONE && part->operation->sequence &&
           !operation_has_root(part->operation->kind) && !part->rank->ended &&
           !rank_communicator(part->rank, part->operation)->closed;
}

bool exchange_has_unseen(const struct exchange *exchange)
{
    const struct team *team = exchange->team;
    if (exchange->is_transfer)
        return !exchange_member(exchange, 1);
    for (size_t i = 0; i < exchange->count; i++)
        if (shows_all_have_called(&exchange->parts[i]))
            return false;
    /* Such a member shows only once it has called something. */
    return team->count < team->size ||
           (team->may_be_larger && exchange->parts->operation->sequence == 1);
}

static int compare_exchanges(const struct part *a, const struct part *b)
{
    int order = COMPARE(a->team, b->team);
    order = order ? order : COMPARE(a->from, b->from);
    order = order ? order : COMPARE(a->to, b->to);
    return order ? order : COMPARE(a->operation->sequence, b->operation->sequence);
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;
    int order = compare_exchanges(a, b);
    order = order ? order : COMPARE(a->rank, b->rank);
    return order ? order : COMPARE(a->operation, b->operation);
}

bool operation_has_part(const struct rank *rank, const struct snapshot_operation *operation)
{
    if (!operation_is_transfer(operation->kind))
        return true;
    return operation->sequence ? operation->peer != rank_communicator(rank, operation)->rank
                               : operation->state == SNAPSHOT_STATE_CALLED;
}

static bool add_part(struct exchanges *exchanges, struct rank *rank,
                     const struct snapshot_operation *operation)
{
    const struct snapshot_communicator *own = rank_communicator(rank, operation);
    struct part part = {.rank = rank,
                        .operation = operation,
                        .team =
                            (uint32_t)(exchanges_team(exchanges, own->id) - exchanges->teams.items),
                        .from = SNAPSHOT_NONE,
                        .to = SNAPSHOT_NONE};
    if (operation_is_transfer(operation->kind) && operation->sequence) {
        bool sends = operation->kind == SNAPSHOT_OPERATION_SEND;
        part.from = sends ? own->rank : operation->peer;
        part.to = sends ? operation->peer : own->rank;
    }
    return vector_append(&exchanges->parts, part);
}

bool exchanges_init(struct exchanges *exchanges, struct rank *ranks, size_t count)
{
    if (!exchanges_list_members(exchanges, ranks, count))
        return false;
    for (struct rank *rank = ranks; rank < ranks + count; rank++) {
        vector_each (operation, &rank->nccl.operations)
            if (operation_has_part(rank, operation) && !add_part(exchanges, rank, operation))
                return false;
    }
    vector_sort(&exchanges->parts, compare_parts);
    vector_each (part, &exchanges->parts) {
        struct exchange fresh = {.team = &exchanges->teams.items[part->team],
                                 .parts = part,
                                 .is_transfer = part->from != SNAPSHOT_NONE,
                                 .is_vague = !part->operation->sequence};
        if ((part == exchanges->parts.items || compare_exchanges(part - 1, part) != 0) &&
            !vector_append(&exchanges->all, fresh))
            return false;
        part->exchange = (uint32_t)exchanges->all.count - 1;
        struct exchange *exchange = &exchanges->all.items[part->exchange];
        exchange->count++;
        exchange->mismatched |=
            !exchange->is_vague && operations_differ(exchange->parts->operation, part->operation);
    }
    vector_each (exchange, &exchanges->all)
        if (exchange->mismatched && !exchange->is_transfer && !exchange->team->first_mismatch)
            exchange->team->first_mismatch = exchange;
    return true;
}

void exchanges_deinit(struct exchanges *exchanges)
{
    vector_deinit(&exchanges->members);
    vector_deinit(&exchanges->teams);
    vector_deinit(&exchanges->parts);
    vector_deinit(&exchanges->all);
}
