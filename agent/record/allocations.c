#include "agent/record/allocations.h"

#include "agent/record/threads.h"
#include "base/scope.h"

enum {
    BUCKETS = 2048,
    ALLOCATION_LIMIT = 16384,
};

struct allocation {
    struct allocation *next;
    uint64_t address;
    uint64_t size;
    uint64_t number;
    const char *call;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *buckets[BUCKETS];
static size_t count;
static _Atomic uint64_t made;

static struct allocation **link_to(uint64_t address)
{
    struct allocation **link = &buckets[handle_hash(address) % BUCKETS];
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    return link;
}

uint64_t allocations_made(void)
{
    return made;
}

void allocation_add(uint64_t address, uint64_t size, const char *call)
{
    LOCKED(&lock);
    struct allocation **link = link_to(address);
    if (!*link && count < ALLOCATION_LIMIT) {
        *link = calloc(1, sizeof **link);
        count += *link != NULL;
    }
    if (*link)
        **link = (struct allocation){(*link)->next, address, size, ++made, call};
}

void allocation_remove(uint64_t address, uint64_t newest)
{
    LOCKED(&lock);
    struct allocation **link = link_to(address);
    struct allocation *allocation = *link;
    if (!allocation || allocation->number > newest)
        return;
    *link = allocation->next;
    count--;
    free(allocation);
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
    for (size_t i = 0; i < BUCKETS; i++) {
        for (const struct allocation *item = buckets[i]; item; item = item->next) {
            struct snapshot_allocation *entry =
                is_mentioned(item, snapshot) ? vector_push(&snapshot->allocations) : NULL;
            if (entry)
                *entry =
                    (struct snapshot_allocation){item->address, item->size, strdup(item->call)};
        }
    }
}
