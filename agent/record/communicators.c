#include "agent/record/communicators.h"

#include "base/scope.h"
#include "base/table.h"
#include "snapshot/operation.h"

enum {
    BYTE_LIMIT = 4 << 20, /* for communicators and their peers: the rest of the record is others' */
    LEAST_BYTES = 64,
};

struct record_nccl *_Atomic communicators_record;

static struct table known; /* by id and rank */

void communicators_lose_count(void)
{
    if (communicators_record)
        communicators_record->uncounted = true;
}

static void *allocate(size_t size)
{
    static size_t used;
    used += MAXIMUM(size, LEAST_BYTES);
    void *memory = used <= BYTE_LIMIT ? store_allocate(size) : NULL;
    if (!memory)
        communicators_lose_count();
    return memory;
}

struct record_communicator *communicator_find(uint64_t id, uint32_t rank, uint32_t size,
                                              const char *name)
{
    struct record_communicator *communicator = table_get(&known, id + rank);
    if (communicator && communicator->id == id && !communicator->closed)
        return communicator;
    if (!communicators_record) {
        communicators_record = store_allocate(sizeof *communicators_record);
        store->nccl = store_offset(communicators_record);
    }
    communicator = communicators_record ? allocate(sizeof *communicator) : NULL;
    if (!communicator || !table_set(&known, id + rank, communicator))
        return NULL;
    communicator->next = communicators_record->communicators;
    communicator->name = name && *name ? store_text(name) : 0;
    communicator->id = id;
    communicator->rank = rank;
    communicator->size = size;
    communicators_record->communicators = store_offset(communicator);
    return communicator;
}

static struct record_peer *peers_up_to(struct record_communicator *communicator, uint32_t peer)
{
    struct record_peer *old = (void *)((char *)store + communicator->peers);
    if (peer < communicator->peer_count)
        return old;
    size_t count = peer < communicator->size ? communicator->size : 2 * ((size_t)peer + 1);
    struct record_peer *peers = allocate(count * sizeof *peers);
    if (!peers)
        return NULL;
    for (uint32_t i = 0; i < communicator->peer_count; i++) {
        for (size_t way = 0; way < COUNT_OF(peers->transfers); way++)
            peers[i].transfers[way] = old[i].transfers[way];
    }
    communicator->peers = store_offset(peers);
    communicator->peer_count = (uint32_t)count;
    return peers;
}

uint64_t communicator_count(struct record_communicator *communicator,
                            enum snapshot_operation_kind kind, uint32_t peer, uint64_t times)
{
    _Atomic uint64_t *counter = &communicator->collectives;
    if (operation_is_transfer(kind)) {
        struct record_peer *peers = peer == SNAPSHOT_NONE ? NULL : peers_up_to(communicator, peer);
        if (!peers)
            return 0;
        counter = &peers[peer].transfers[kind == SNAPSHOT_OPERATION_RECEIVE];
    }
    uint64_t sequence = *counter + times;
    store_note(counter, sequence);
    return sequence;
}
