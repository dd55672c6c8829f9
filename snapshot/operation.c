#include "snapshot/operation.h"

#include <string.h>

#include "base/prefix.h"
#include "base/scope.h"
#include "base/table.h"
#include "snapshot/schema.h"

const char *const operation_nccl_names[] = {"Other",     "AllReduce", "AllGather", "ReduceScatter",
                                            "Broadcast", "Reduce",    "AlltoAll",  "Gather",
                                            "Scatter",   "Send",      "Recv",      NULL};

static uint32_t find(const char *const *names, const char *name)
{
    for (uint32_t i = 1; name && names[i]; i++) {
        if (strcasecmp(names[i], name) == 0)
            return i;
    }
    return 0;
}

enum snapshot_operation_kind operation_kind_named(const char *name)
{
    return find(operation_nccl_names, name);
}

enum snapshot_element operation_element_named(const char *name)
{
    bool has_prefix = starts_with(name, "nccl");
    return has_prefix ? find(operation_element_names, name + strlen("nccl"))
                      : SNAPSHOT_ELEMENT_OTHER;
}

uint32_t operation_element_size(enum snapshot_element element)
{
    switch (element) {
    case SNAPSHOT_ELEMENT_BFLOAT16:
    case SNAPSHOT_ELEMENT_FLOAT16:
        return sizeof(uint16_t);
    case SNAPSHOT_ELEMENT_FLOAT32:
    case SNAPSHOT_ELEMENT_INT32:
    case SNAPSHOT_ELEMENT_UINT32:
        return sizeof(uint32_t);
    case SNAPSHOT_ELEMENT_INT64:
    case SNAPSHOT_ELEMENT_UINT64:
    case SNAPSHOT_ELEMENT_FLOAT64:
        return sizeof(uint64_t);
    default:
        return 1;
    }
}

const struct snapshot_operation *operation_running(const struct snapshot *snapshot)
{
    vector_each (operation, &snapshot->nccl.operations) {
        if (operation->state == SNAPSHOT_STATE_RUNNING)
            return operation;
    }
    return NULL;
}

const struct snapshot_operation *operation_unfinished(const struct snapshot *snapshot)
{
    vector_each (operation, &snapshot->nccl.operations) {
        if (operation->state != SNAPSHOT_STATE_DONE)
            return operation;
    }
    return NULL;
}

static uint32_t partner_of(const struct snapshot_operation *operation)
{
    return operation_is_transfer(operation->kind) ? operation->peer : 0;
}

bool operations_are_same_call(const struct snapshot_operation *a,
                              const struct snapshot_operation *b)
{
    return a->communicator == b->communicator && a->kind == b->kind && a->site == b->site &&
           partner_of(a) == partner_of(b);
}

static uint64_t pair_key(const struct snapshot_operation *second, enum snapshot_precedent detail)
{
    const struct snapshot_operation *first = second - 1;
    bool is_sized = detail == SNAPSHOT_PRECEDENT_SIZE;
    const uint64_t facts[] = {first->communicator,
                              first->kind,
                              first->site,
                              partner_of(first),
                              second->communicator,
                              second->kind,
                              second->site,
                              partner_of(second),
                              detail,
                              is_sized ? second->count : 0,
                              is_sized ? second->element : 0};
    return hash_bytes(facts, sizeof facts);
}

void operations_find_precedents(struct snapshot_operation *all, size_t first, size_t count)
{
    SCOPED(table_deinit) struct table seen = {0};
    for (size_t i = 1; i < count; i++) {
        for (enum snapshot_precedent detail = SNAPSHOT_PRECEDENT_CALL;
             detail <= SNAPSHOT_PRECEDENT_SIZE; detail++) {
            if (i <= first)
                (void)table_set(&seen, pair_key(&all[i], detail), all);
            else if (table_get(&seen, pair_key(&all[i], detail)))
                all[i].precedent = detail;
        }
    }
}

bool operations_are_sound(const struct snapshot_nccl *nccl)
{
    vector_each (operation, &nccl->operations) {
        if (operation->communicator >= nccl->communicators.count)
            return false;
    }
    return true;
}

const struct snapshot_wait *operation_signal_wait(const struct snapshot *snapshot)
{
    vector_each (wait, &snapshot->waits) {
        bool is_met = wait->current_known && wait->current == wait->wanted;
        if (snapshot->nccl.communicators.count && wait->kind == SNAPSHOT_WAIT_VALUE && !is_met &&
            wait->call && strstr(wait->call, "BatchMemOp"))
            return wait;
    }
    return NULL;
}
