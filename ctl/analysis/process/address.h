/* Says what a polled address is, in the program's terms. One thread at a time for each symbolizer.
 */
#pragma once

#include "ctl/analysis/symbolizer.h"

struct address_origin {
    bool in_argument; /* a pointer among the kernel's arguments leads to it */
    uint32_t argument;
    uint64_t argument_offset; /* from that pointer */
    const struct cubin_data *variable;
    const struct snapshot_allocation *allocation;
};

/* NULL when the snapshot names none. */
const struct snapshot_allocation *address_find_allocation(const struct snapshot *snapshot,
                                                          uint64_t address);

/* `kernel` is an index, or SNAPSHOT_NONE. */
struct address_origin address_find_origin(struct symbolizer *symbolizer, uint32_t kernel,
                                          uint64_t address);
