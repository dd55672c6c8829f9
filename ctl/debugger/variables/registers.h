/* Registers as the selected call sees them. A register that cannot be recovered there fails with
 * ERROR_STATE and OPTIMIZED_OUT. Private to this folder. */
#pragma once

#include "ctl/debugger/variables/evaluation.h"

#define OPTIMIZED_OUT "optimized out"

/* In the register map and in .debug_frame alike, a register is its class << 24 | its number. */
enum register_class {
    CLASS_PREDICATE = 0x2,
    CLASS_HALF = 0x4,
    CLASS_FULL = 0x5,
    CLASS_LOCAL = 0x6,
    CLASS_STACK = 0x7, /* a register << 16 | an offset from it, in local memory */
    CLASS_UNIFORM_PREDICATE = 0x9,
    CLASS_UNIFORM_HALF = 0xa,
    CLASS_UNIFORM_FULL = 0xb,
};

enum {
    CLASS_SHIFT = 24,
    REGISTER_NUMBER_MASK = (1 << CLASS_SHIFT) - 1,
    ZERO_REGISTER = 255,
};

static inline uint32_t register_of(enum register_class class, uint32_t number)
{
    return (uint32_t) class << CLASS_SHIFT | number;
}

/* "R4", "ur4", "P0" or "UP0". False, with no error, for anything else. */
bool register_parse(const char *name, uint32_t *machine_register);

/* For a whole register or a predicate. */
bool register_read(struct evaluation *evaluation, uint32_t machine_register, uint32_t *value);
bool register_write(struct evaluation *evaluation, uint32_t machine_register, uint32_t value);

/* The stack pointer as it was when the call began, which DW_OP_fbreg counts from. */
bool register_frame_base(struct evaluation *evaluation, uint64_t *address);

/* A PTX register, by the ASCII of its name as DW_OP_regx holds it; at most 16 bytes of it. Writing
 * changes every live copy. */
bool ptx_register_read(struct evaluation *evaluation, uint64_t name, void *bytes, size_t size);
bool ptx_register_write(struct evaluation *evaluation, uint64_t name, const void *bytes,
                        size_t size);
