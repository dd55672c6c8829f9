/* Device, managed and pinned memory are all host memory. */
#include <string.h>

#include "tests/standin/driver/handlers.h"

enum {
    ATTRIBUTE_MEMORY_TYPE = 2
};

struct allocation {
    char *start;
    size_t size;
    enum memory_type type;
    const struct context *registrar; /* NULL for the driver's own memory */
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

enum memory_type memory_type_of(uint64_t address)
{
    const struct allocation *allocation = allocation_at(address);
    return allocation ? allocation->type : MEMORY_PAGEABLE;
}

static enum status allocate(void **address, size_t size, enum memory_type type)
{
    struct context *context;
    enum status status = context_usable(&context);
    if (status || (status = capture_check_thread()))
        return status;
    *address = must(calloc(1, size));
    must(vector_append(&allocations, (struct allocation){*address, size, type, NULL}));
    return STATUS_SUCCESS;
}

enum status memory_allocate(void **address, size_t size)
{
    return allocate(address, size, MEMORY_DEVICE);
}

enum status memory_allocate_pinned(void **address, size_t size)
{
    return allocate(address, size, MEMORY_PINNED);
}

enum status memory_register(void *address, size_t size)
{
    struct context *context;
    enum status status = context_usable(&context);
    if (status || (status = capture_check_thread()))
        return status;
    if (allocation_at((uintptr_t)address) || allocation_at((uintptr_t)address + size - 1))
        return STATUS_ALREADY_REGISTERED;
    must(vector_append(&allocations, (struct allocation){address, size, MEMORY_PINNED, context}));
    return STATUS_SUCCESS;
}

enum status memory_unregister(void *address)
{
    enum status status = context_synchronize_current();
    if (status)
        return status;
    struct allocation *allocation = allocation_at((uintptr_t)address);
    if (!allocation || allocation->start != address || !allocation->registrar)
        return STATUS_NOT_REGISTERED;
    vector_remove(&allocations, allocation);
    return STATUS_SUCCESS;
}

void memory_end_registrations(const struct context *context)
{
    for (size_t index = allocations.count; index-- > 0;)
        if (allocations.items[index].registrar == context)
            vector_remove(&allocations, &allocations.items[index]);
}

enum status memory_free(void *address)
{
    enum status status = context_synchronize_current();
    if (status)
        return status;
    struct allocation *allocation = allocation_at((uintptr_t)address);
    if (!allocation || allocation->start != address || allocation->registrar)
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
        *values[index] = memory_type_of(address);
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
