/* .debug_frame, which says where a function keeps its caller's registers. libdw cannot read it in
 * a cubin, where register numbers run into the millions. Private to this folder. */
#pragma once

#include "cubin/cubin.h"

enum saved_as {
    SAVED_UNCHANGED,
    SAVED_NOWHERE,
    SAVED_IN_FRAME, /* `operand` bytes from the frame's base */
    SAVED_IN_REGISTER,
};

struct frame_rule {
    uint32_t base_register; /* with the offset, the frame's base */
    uint64_t base_offset;
    enum saved_as saved_as;
    uint64_t operand;
};

/* The rule for one of the caller's registers at `address`. False when the image does not tell. */
bool call_frame_rule(const struct cubin *cubin, uint64_t address, uint32_t machine_register,
                     struct frame_rule *rule);
