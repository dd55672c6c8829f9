/* Device, managed and pinned memory are all host memory. */
#include <string.h>

#include "tests/standin/driver/handlers.h"

enum {
    ATTRIBUTE_MEMORY_TYPE = 2,
    MEMORY_TYPE_HOST = 1,
};

struct allocation {
    char *start;
    size_t size;
};

static VECTOR(struct allocation) allocations;

static struct allocation *allocation_at(uint64_t address)
{
    vector_each (allocation, &allocations)
        if (address - (uintptr_t)allocation->start < allocation->size)
            return allocation;
    return NULL;
}

void *memory_at(uint64_t address, size_t size)
{
    const struct allocation *allocation = allocation_at(address);
    if (!allocation)
        return NULL;
    size_t offset = address - (uintptr_t)allocation->start;
    return size <= allocation->size - offset ? allocation->start + offset : NULL;
}

enum status memory_allocate(void **address, size_t size)
{
    struct context *context;
    enum status status = context_usable(&context);
    if (status || (status = capture_check_thread()))
        return status;
    *address = must(calloc(1, size));
    must(vector_append(&allocations, (struct allocation){*address, size}));
    return STATUS_SUCCESS;
}

enum status memory_free(void *address)
{
    enum status status = context_synchronize_current();
    if (status)
        return status;
    struct allocation *allocation = allocation_at((uintptr_t)address);
    if (!allocation || allocation->start != address)
        return STATUS_INVALID_VALUE;
    free(allocation->start);
    vector_remove(&allocations, allocation);
    return STATUS_SUCCESS;
}

enum status memory_device_pointer(void **device, void *host)
{
    *device = host;
    return allocation_at((uintptr_t)host) ? STATUS_SUCCESS : STATUS_INVALID_VALUE;
}

enum status memory_range(void **start, size_t *size, uint64_t address)
{
    const struct allocation *allocation = allocation_at(address);
    if (!allocation)
        return STATUS_NOT_FOUND;
    *start = allocation->start;
    *size = allocation->size;
    return STATUS_SUCCESS;
}

enum status memory_attributes(unsigned count, const int *attributes, unsigned **values,
                              uint64_t address)
{
    for (unsigned index = 0; index < count; index++) {
        if (attributes[index] != ATTRIBUTE_MEMORY_TYPE)
            misuse("pointer attribute %d is not modelled", attributes[index]);
        *values[index] = allocation_at(address) ? MEMORY_TYPE_HOST : 0;
    }
    return STATUS_SUCCESS;
}

enum status memory_copy(void *to, const void *from, size_t size)
{
    enum status status = stream_synchronize(NULL);
    if (!status)
        memmove(to, from, size);
    return status;
}
