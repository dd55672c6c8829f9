#include "snapshot/record_nccl.h"

#include <string.h>

#include "base/scope.h"
#include "base/table.h"
#include "snapshot/operation.h"
#include "snapshot/record_order.h"

enum {
    FINISHED_DESCRIBED = 32,
    UNFINISHED_DESCRIBED = 1024,
    CLOSED_DESCRIBED = 64,
};

/* An operation on its way into the snapshot. */
struct entry {
    struct snapshot_operation operation;
    record_offset stream;
    uint64_t position;
};

struct reader {
    const struct record *record;
    struct snapshot_nccl *out;
    bool has_ended;
    struct table indexes; /* of communicators and sites, by offset; each plus 1 */
    VECTOR(struct entry) entries;
};

static void reader_deinit(struct reader *reader)
{
    table_deinit(&reader->indexes);
    vector_deinit(&reader->entries);
}

static uint32_t index_of(const struct reader *reader, uint64_t key)
{
    return (uint32_t)((uintptr_t)table_get(&reader->indexes, key) - 1);
}

static void set_index(struct reader *reader, uint64_t key, size_t count)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    (void)table_set(&reader->indexes, key, (void *)count);
}

static void describe_communicator(struct reader *reader, const struct record_communicator *from)
{
    const struct record *record = reader->record;
    struct snapshot_communicator *to = vector_push(&reader->out->communicators);
    if (!to)
        return;
    const char *name = record_text(record, from->name);
    *to = (struct snapshot_communicator){.id = from->id,
                                         .name = name ? strdup(name) : NULL,
                                         .rank = from->rank,
                                         .size = from->size,
                                         .collectives = from->collectives,
                                         .closed = from->closed != 0};
    uint32_t count = from->peer_count;
    const struct record_peer *peers = record_at(record, from->peers, count * sizeof *peers);
    for (uint32_t i = 0; peers && i < count; i++) {
        struct snapshot_peer peer = {i, peers[i].transfers[0], peers[i].transfers[1]};
        if (peer.sends || peer.receives)
            (void)vector_append(&to->peers, peer);
    }
    set_index(reader, (uint64_t)((const char *)from - (const char *)record),
              reader->out->communicators.count);
}

static void describe_communicators(struct reader *reader, const struct record_nccl *nccl)
{
    size_t closed = 0;
    for (record_offset next = nccl->communicators, last = UINT32_MAX; next < last;) {
        const struct record_communicator *found = record_at(reader->record, next, sizeof *found);
        if (!found)
            break;
        if (!found->closed || closed++ < CLOSED_DESCRIBED)
            describe_communicator(reader, found);
        last = next;
        next = found->next;
    }
}

/* False when it has been overwritten, or is of no communicator that is described. */
static bool read_entry(const struct reader *reader, const struct record_nccl *nccl, uint64_t number,
                       struct entry *entry)
{
    const struct record *record = reader->record;
    const struct record_operation *from = &nccl->operations[number % RECORD_OPERATIONS];
    if (from->number != number)
        return false;
    entry->position = from->position;
    entry->stream = from->stream;
    const struct record_stream *stream = record_at(record, entry->stream, sizeof *stream);
    bool has_failed = record_has_failed(record, entry->stream, entry->position);
    bool is_done = !has_failed && record_has_run(record, entry->stream, entry->position);
    entry->operation = (struct snapshot_operation){
        .communicator = index_of(reader, from->communicator),
        .kind = from->kind,
        .element = from->element,
        .sequence = from->sequence,
        .count = from->count,
        .peer = from->peer,
        .site = from->site,
        .time = record_wall_time(record, from->time),
        .stream = stream ? stream->handle : 0,
        .batch = from->batch,
        .follows = SNAPSHOT_NONE,
        .behind_own_work = has_failed || from->replayed,
        .replayed = from->replayed,
        .state = is_done ? SNAPSHOT_STATE_DONE : SNAPSHOT_STATE_QUEUED,
    };
    if (entry->operation.communicator == SNAPSHOT_NONE)
        return false;
    bool is_over = !reader->has_ended &&
                   reader->out->communicators.items[entry->operation.communicator].closed;
    if (!entry->position)
        entry->operation.state = is_over ? SNAPSHOT_STATE_DONE : SNAPSHOT_STATE_CALLED;
    return from->number == number && entry->operation.kind <= SNAPSHOT_OPERATION_RECEIVE &&
           entry->operation.element <= SNAPSHOT_ELEMENT_FLOAT8E5M2;
}

/* A step can have far more operations than are described. `left_out` finished ones will not be. */
static void find_precedents(struct reader *reader, size_t left_out)
{
    SCOPED_FREE struct snapshot_operation *all = calloc(reader->entries.count + 1, sizeof *all);
    for (size_t i = 0; all && i < reader->entries.count; i++)
        all[i] = reader->entries.items[i].operation;
    if (all)
        operations_find_precedents(all, left_out, reader->entries.count);
    for (size_t i = 0; all && i < reader->entries.count; i++)
        reader->entries.items[i].operation.precedent = all[i].precedent;
}

/* False when an unfinished one may have been overwritten. */
static bool choose_entries(struct reader *reader, const struct record_nccl *nccl)
{
    uint64_t newest = nccl->written;
    uint64_t kept = MINIMUM(newest, RECORD_OPERATIONS);
    size_t finished = 0;
    for (uint64_t age = kept; age-- > 0;) {
        struct entry entry;
        if (read_entry(reader, nccl, newest - age, &entry) &&
            vector_append(&reader->entries, entry))
            finished += entry.operation.state == SNAPSHOT_STATE_DONE;
    }
    find_precedents(reader, finished - MINIMUM(finished, FINISHED_DESCRIBED));
    size_t count = 0;
    size_t unfinished = 0;
    bool is_whole = kept == newest || finished;
    vector_each (entry, &reader->entries) {
        if (entry->operation.state == SNAPSHOT_STATE_DONE ? finished-- <= FINISHED_DESCRIBED
                                                          : unfinished++ < UNFINISHED_DESCRIBED)
            reader->entries.items[count++] = *entry;
    }
    reader->entries.count = count;
    return is_whole;
}

/* A position that the stream has not passed. */
static uint64_t upper_bound(const struct record *record, record_offset offset, int64_t since)
{
    const struct record_stream *stream = record_at(record, offset, sizeof *stream);
    uint64_t unreached = stream ? stream->unreached : 0;
    return stream && unreached > stream->completed && stream->unreached_time >= since ? unreached
                                                                                      : UINT64_MAX;
}

static void put_in_order(struct reader *reader, int64_t since)
{
    SCOPED(order_deinit) struct order order = {0};
    vector_each (entry, &reader->entries) {
        if (entry->operation.state == SNAPSHOT_STATE_QUEUED)
            order_add_operation(&order, entry->stream, entry->position,
                                (uint32_t)(entry - reader->entries.items));
    }
    if (order.steps.count)
        order_add_work(&order, reader->record);
    vector_each (entry, &reader->entries) {
        struct snapshot_operation *operation = &entry->operation;
        if (operation->state != SNAPSHOT_STATE_QUEUED)
            continue;
        struct order_ahead ahead = order_up_to(&order, entry->stream, entry->position - 1);
        operation->follows = ahead.operation - 1;
        operation->behind_own_work |= ahead.own_work;
        uint64_t bound = upper_bound(reader->record, entry->stream, since);
        if (!ahead.operation && !operation->behind_own_work && bound >= entry->position &&
            !order_up_to(&order, entry->stream, bound).own_work)
            operation->state = SNAPSHOT_STATE_RUNNING;
    }
}

static uint32_t describe_site(struct reader *reader, record_offset site)
{
    uint64_t key = (uint64_t)site << 32;
    if (!site || index_of(reader, key) != SNAPSHOT_NONE)
        return site ? index_of(reader, key) : SNAPSHOT_NONE;
    if (vector_append(&reader->out->sites, record_describe_site(reader->record, site)))
        set_index(reader, key, reader->out->sites.count);
    return index_of(reader, key);
}

void record_describe_nccl(const struct record *record, int64_t since, bool has_ended,
                          struct snapshot *snapshot)
{
    const struct record_nccl *nccl = record_at(record, record->nccl, sizeof *nccl);
    SCOPED(reader_deinit)
    struct reader reader = {.record = record, .out = &snapshot->nccl, .has_ended = has_ended};
    if (!nccl)
        return;
    describe_communicators(&reader, nccl);
    snapshot->nccl.counted = !nccl->uncounted && choose_entries(&reader, nccl);
    if (!snapshot->nccl.counted) {
        snapshot_note(snapshot, "Not all of NCCL's operations could be recorded, as in graphs "
                                "before NCCL 2.28, so only its kernels' names are known.");
        return;
    }
    put_in_order(&reader, since);
    vector_each (entry, &reader.entries) {
        entry->operation.site = describe_site(&reader, entry->operation.site);
        (void)vector_append(&snapshot->nccl.operations, entry->operation);
    }
}
