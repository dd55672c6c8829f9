/* The names and sizes of NCCL's operations and element types. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* "AllReduce", by enum snapshot_operation_kind, and then NULL. */
extern const char *const operation_nccl_names[];

/* From NCCL's own words, such as "AllReduce" and "ncclFloat32". NULL is "other". */
enum snapshot_operation_kind operation_kind_named(const char *name);
enum snapshot_element operation_element_named(const char *name);

/* 1 for a type that is not known. */
uint32_t operation_element_size(enum snapshot_element element);

static inline bool operation_is_transfer(enum snapshot_operation_kind kind)
{
    return kind == SNAPSHOT_OPERATION_SEND || kind == SNAPSHOT_OPERATION_RECEIVE;
}

static inline bool operation_has_root(enum snapshot_operation_kind kind)
{
    return kind == SNAPSHOT_OPERATION_BROADCAST || kind == SNAPSHOT_OPERATION_REDUCE ||
           kind == SNAPSHOT_OPERATION_GATHER || kind == SNAPSHOT_OPERATION_SCATTER;
}

/* The oldest that is certain to hold up its stream, or NULL. */
const struct snapshot_operation *operation_running(const struct snapshot *snapshot);

/* The oldest that is not known to have finished, or NULL. */
const struct snapshot_operation *operation_unfinished(const struct snapshot *snapshot);

/* Whether two are of one kind on one communicator, from one line, and for a transfer with one peer.
 */
bool operations_are_same_call(const struct snapshot_operation *a,
                              const struct snapshot_operation *b);

/* Sets the `precedent` of each from `first` on, by those before that. Out of memory, some have
 * none. */
void operations_find_precedents(struct snapshot_operation *all, size_t first, size_t count);

/* Whether their indexes are in range, which a file does not promise. */
bool operations_are_sound(const struct snapshot_nccl *nccl);

/* An unfinished wait for words that peers write, which is all that NCCL 2.28 shows of a copy-engine
 * collective; or NULL. */
const struct snapshot_wait *operation_signal_wait(const struct snapshot *snapshot);
