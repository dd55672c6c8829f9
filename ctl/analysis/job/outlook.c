#include "ctl/analysis/job/outlook.h"

typedef VECTOR(uint32_t) index_list;

static void index_list_deinit(index_list *list)
{
    vector_deinit(list);
}

static bool is_done(const struct snapshot_operation *operation)
{
    return operation->state == SNAPSHOT_STATE_DONE;
}

static bool link_batches(struct outlook *outlook, uint32_t earlier, uint32_t later)
{
    if (earlier >= later)
        return true;
    outlook->batches.items[later].awaited++;
    return vector_append(&outlook->batches.items[earlier].followers, later);
}

/* NCCL runs a communicator's operations in order, as a stream does its own. `batch_of` has an entry
 * for each of the rank's operations. */
static bool follow_earlier(struct outlook *outlook, const struct rank *rank, size_t index,
                           const uint32_t *batch_of)
{
    const struct snapshot_operation *all = rank->nccl.operations.items;
    const struct snapshot_operation *operation = &all[index];
    bool linked = operation->follows >= index ||
                  link_batches(outlook, batch_of[operation->follows], batch_of[index]);
    /* Connecting takes the hosts alone. */
    bool needs_stream = operation->state != SNAPSHOT_STATE_CALLED;
    bool needs_communicator = needs_stream;
    for (size_t i = index; i-- > 0 && (needs_stream || needs_communicator);) {
        bool shares_stream = needs_stream && all[i].stream == operation->stream;
        bool same_communicator =
            needs_communicator && all[i].communicator == operation->communicator;
        if (batch_of[i] >= batch_of[index] || !(shares_stream || same_communicator))
            continue;
        linked &= link_batches(outlook, batch_of[i], batch_of[index]);
        needs_stream &= !shares_stream;
        needs_communicator &= !same_communicator;
    }
    return linked;
}

static bool add_batches(struct outlook *outlook, struct rank *rank, uint32_t *batch_of,
                        outlook_hold *holds, void *context)
{
    const struct snapshot_operation *last = NULL;
    for (size_t i = 0; i < rank->nccl.operations.count; i++) {
        const struct snapshot_operation *operation = &rank->nccl.operations.items[i];
        batch_of[i] = SNAPSHOT_NONE;
        if (is_done(operation))
            continue;
        if ((!last || last->batch != operation->batch) &&
            !vector_append(&outlook->batches, (struct outlook_batch){.rank = rank}))
            return false;
        last = operation;
        batch_of[i] = (uint32_t)outlook->batches.count - 1;
        outlook->batches.items[batch_of[i]].held |= holds(rank, operation, context);
        if (!follow_earlier(outlook, rank, i, batch_of))
            return false;
    }
    return true;
}

bool outlook_reaches(const struct outlook *outlook, const struct part *part)
{
    if (part->batch == SNAPSHOT_NONE)
        return true;
    const struct outlook_batch *batch = &outlook->batches.items[part->batch];
    return !batch->awaited && !batch->held;
}

bool outlook_blocks(const struct outlook *outlook, const struct part *part)
{
    return part->batch != SNAPSHOT_NONE && outlook_reaches(outlook, part) &&
           outlook->lacking.items[part->exchange];
}

bool outlook_lacks(const struct outlook *outlook, const struct exchange *exchange,
                   const struct member *member)
{
    if (exchange->is_vague)
        return !rank_unfinished(member->rank);
    const struct part *part = exchange_member_part(exchange, member);
    return part ? !outlook_reaches(outlook, part) : !exchange_was_called(exchange, member);
}

static uint32_t count_lacking(const struct exchange *exchange)
{
    uint32_t lacking = 0;
    for (size_t i = 0; i < exchange->count; i++)
        lacking += !is_done(exchange->parts[i].operation);
    if (!lacking)
        return 0;
    const struct member *member;
    for (size_t i = 0; (member = exchange_member(exchange, i)); i++)
        lacking += !exchange_was_called(exchange, member);
    return lacking + (exchange->mismatched || exchange->is_vague || exchange_has_unseen(exchange));
}

static bool finish_batch(struct outlook *outlook, uint32_t index, index_list *reached)
{
    vector_each (follower, &outlook->batches.items[index].followers) {
        struct outlook_batch *batch = &outlook->batches.items[*follower];
        if (--batch->awaited == 0 && !batch->held && !vector_append(reached, *follower))
            return false;
    }
    return true;
}

static bool reach_batch(struct outlook *outlook, uint32_t index, index_list *reached)
{
    const struct outlook_batch *batch = &outlook->batches.items[index];
    bool sound = batch->parts.count || finish_batch(outlook, index, reached);
    vector_each (part, &batch->parts) {
        if (--outlook->lacking.items[(*part)->exchange])
            continue;
        const struct exchange *exchange = &outlook->exchanges->all.items[(*part)->exchange];
        for (size_t i = 0; i < exchange->count; i++) {
            uint32_t other = exchange->parts[i].batch;
            if (other != SNAPSHOT_NONE && --outlook->batches.items[other].unmatched == 0)
                sound &= finish_batch(outlook, other, reached);
        }
    }
    return sound;
}

static bool play(struct outlook *outlook)
{
    SCOPED(index_list_deinit) index_list reached = {0};
    vector_each (exchange, &outlook->exchanges->all)
        if (!vector_append(&outlook->lacking, count_lacking(exchange)))
            return false;
    for (uint32_t i = 0; i < outlook->batches.count; i++) {
        const struct outlook_batch *batch = &outlook->batches.items[i];
        if (!batch->awaited && !batch->held && !vector_append(&reached, i))
            return false;
    }
    while (reached.count)
        if (!reach_batch(outlook, reached.items[--reached.count], &reached))
            return false;
    return true;
}

bool outlook_init(struct outlook *outlook, struct exchanges *exchanges, struct rank *ranks,
                  size_t count, outlook_hold *holds, void *context)
{
    outlook->exchanges = exchanges;
    SCOPED(index_list_deinit) index_list batch_of = {0}; /* every rank's operations in a row */
    SCOPED_FREE size_t *starts = calloc(count + 1, sizeof *starts);
    for (size_t i = 0; starts && i < count; i++) {
        starts[i] = batch_of.count;
        uint32_t *own = vector_extend(&batch_of, ranks[i].nccl.operations.count + 1);
        if (!own || !add_batches(outlook, &ranks[i], own, holds, context))
            return false;
    }
    if (!starts || !batch_of.items)
        return false;
    vector_each (part, &exchanges->parts) {
        size_t index = (size_t)(part->operation - part->rank->nccl.operations.items);
        part->batch = batch_of.items[starts[part->rank - ranks] + index];
        if (part->batch == SNAPSHOT_NONE)
            continue;
        outlook->batches.items[part->batch].unmatched++;
        if (!vector_append(&outlook->batches.items[part->batch].parts, part))
            return false;
    }
    return play(outlook);
}

void outlook_deinit(struct outlook *outlook)
{
    vector_each (batch, &outlook->batches) {
        vector_deinit(&batch->followers);
        vector_deinit(&batch->parts);
    }
    vector_deinit(&outlook->batches);
    vector_deinit(&outlook->lacking);
}
