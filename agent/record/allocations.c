#include "agent/record/allocations.h"

#include <stdatomic.h>
#include <string.h>

#include "base/scope.h"
#include "base/table.h"

enum {
    ALLOCATION_LIMIT = 16384
};

struct allocation {
    uint64_t address;
    uint64_t size;
    uint64_t number;
    const char *call;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table allocations; /* by address */
static _Atomic uint64_t made;

uint64_t allocations_made(void)
{
    return made;
}

void allocation_add(uint64_t address, uint64_t size, const char *call)
{
    LOCKED(&lock);
    free(table_remove(&allocations, address));
    struct allocation *allocation =
        allocations.count < ALLOCATION_LIMIT ? malloc(sizeof *allocation) : NULL;
    if (allocation && table_set(&allocations, address, allocation))
        *allocation = (struct allocation){address, size, ++made, call};
    else
        free(allocation);
}

void allocation_remove(uint64_t address, uint64_t newest)
{
    LOCKED(&lock);
    const struct allocation *allocation = table_get(&allocations, address);
    if (allocation && allocation->number <= newest)
        free(table_remove(&allocations, address));
}

static bool overlaps(const struct allocation *allocation, uint64_t address, uint64_t size)
{
    return address < allocation->address + allocation->size && allocation->address < address + size;
}

static bool is_mentioned(const struct allocation *allocation, const struct snapshot *snapshot)
{
    vector_each (wait, &snapshot->waits) {
        if (wait->kind == SNAPSHOT_WAIT_VALUE && overlaps(allocation, wait->address, wait->width))
            return true;
    }
    vector_each (sample, &snapshot->samples) {
        vector_each (memory, &sample->memory) {
            if (overlaps(allocation, memory->address, memory->bytes.size))
                return true;
        }
    }
    return false;
}

void allocations_describe(struct snapshot *snapshot)
{
    LOCKED(&lock);
    table_each (slot, &allocations) {
        const struct allocation *item = slot->value;
        if (is_mentioned(item, snapshot))
            (void)vector_append(
                &snapshot->allocations,
                (struct snapshot_allocation){item->address, item->size, strdup(item->call)});
    }
}
