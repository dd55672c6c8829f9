#include "ctl/analysis/process/address.h"

#include <string.h>

#include "cubin/cubin.h"
#include "cubin/facts.h"

enum {
    /* How far past a pointer an address is taken to belong to it, when no allocation says. */
    UNPROVEN_REACH = 64 * 1024
};

const struct snapshot_allocation *address_find_allocation(const struct snapshot *snapshot,
                                                          uint64_t address)
{
    vector_each (allocation, &snapshot->allocations)
        if (address - allocation->address < allocation->size)
            return allocation;
    return NULL;
}

/* The nearest pointer at or below the address, also inside a structure that was passed by value. */
static void find_argument(struct address_origin *origin, const struct cubin_kernel *facts,
                          const struct snapshot_bytes *constants, uint64_t address)
{
    uint64_t reach = origin->allocation ? address - origin->allocation->address : UNPROVEN_REACH;
    for (uint32_t i = 0; i < facts->parameter_count; i++) {
        uint64_t start = (uint64_t)facts->parameter_base + facts->parameters[i].offset;
        uint64_t end = MINIMUM(start + facts->parameters[i].size, constants->size);
        for (uint64_t pointer; start + sizeof pointer <= end; start += sizeof pointer) {
            memcpy(&pointer, constants->data + start, sizeof pointer);
            uint64_t offset = address - pointer;
            if (pointer > address || offset > reach ||
                (origin->in_argument && offset >= origin->argument_offset))
                continue;
            origin->in_argument = true;
            origin->argument = i;
            origin->argument_offset = offset;
        }
    }
}

struct address_origin address_find_origin(struct symbolizer *symbolizer, uint32_t kernel,
                                          uint64_t address)
{
    const struct snapshot *snapshot = symbolizer->snapshot;
    struct address_origin origin = {.allocation = address_find_allocation(snapshot, address)};
    const struct snapshot_kernel *launch =
        kernel == SNAPSHOT_NONE ? NULL : &snapshot->kernels.items[kernel];
    struct cubin *cubin = launch ? symbolizer_cubin(symbolizer, kernel, launch->entry) : NULL;
    if (!cubin)
        return origin;
    origin.variable = cubin_variable_at(cubin, address);
    const struct cubin_kernel *facts = symbolizer_kernel_facts(symbolizer, kernel);
    if (facts)
        find_argument(&origin, facts, &launch->constants, address);
    return origin;
}
