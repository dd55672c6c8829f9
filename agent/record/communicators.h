/* NCCL's communicators in the record, and the numbering of their operations. One thread at a time:
 * operations.c holds its lock around these. */
#pragma once

#include "agent/record/store.h"
#include "snapshot/record_nccl.h"

struct operation {
    struct record_communicator *communicator;
    enum snapshot_operation_kind kind;
    enum snapshot_element element;
    uint64_t count;
    uint32_t peer; /* or root; SNAPSHOT_NONE when it has none, or NCCL has not told yet */
    record_offset site;
    uint32_t batch; /* the same for those of one group, which run together */
    int64_t time;
};

/* NULL until the first communicator. */
extern struct record_nccl *_Atomic communicators_record;

/* The open one with that id and rank, made if need be. NULL when the record is full. `size` may be
 * 0 and `name` NULL. */
struct record_communicator *communicator_find(uint64_t id, uint32_t rank, uint32_t size,
                                              const char *name);

/* Counts `times` operations, and gives the sequence number of the last; 0 for a transfer with no
 * known peer. */
uint64_t communicator_count(struct record_communicator *communicator,
                            enum snapshot_operation_kind kind, uint32_t peer, uint64_t times);

/* From now on, sequence numbers may differ from those of other ranks. Any thread. */
void communicators_lose_count(void);
