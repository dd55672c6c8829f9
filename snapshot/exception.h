/* Any thread. */
#pragma once

#include <stdint.h>

/* CUDBGException_t, whose names differ between releases. */
enum {
    EXCEPTION_NONE = 0, /* in a fault: a trap, which the API shows as a breakpoint */
    EXCEPTION_LANE_ILLEGAL_ADDRESS = 1,
    EXCEPTION_DEVICE_STACK_OVERFLOW = 3,
    EXCEPTION_ILLEGAL_INSTRUCTION = 4,
    EXCEPTION_OUT_OF_RANGE_ADDRESS = 5,
    EXCEPTION_MISALIGNED_ADDRESS = 6,
    EXCEPTION_INVALID_ADDRESS_SPACE = 7,
    EXCEPTION_INVALID_PC = 8,
    EXCEPTION_WARP_STACK_OVERFLOW = 9,
    EXCEPTION_DEVICE_ILLEGAL_ADDRESS = 10,
    EXCEPTION_LANE_MISALIGNED_ADDRESS = 11,
    EXCEPTION_ASSERT = 12,
    EXCEPTION_ILLEGAL_ADDRESS = 14,
    EXCEPTION_MMU_FAULT = 30,
};

/* A CUDBGException_t in words, such as "illegal address". Never NULL. */
const char *exception_name(uint32_t code);
