/* A module's ELF image, which changes as its functions are loaded. */
#pragma once

#include <elf.h>

#include "base/buffer.h"
#include "tests/standin/model.h"

/* sm_90 opcodes: the low bits of an instruction. */
enum {
    OPCODE_MASK = 0xfff,
    OPCODE_NOP = 0x918,
    OPCODE_CALL = 0x943,
    OPCODE_EXIT = 0x94d,
    OPCODE_RETURN = 0x950,
    OPCODE_TRAP = 0x95c,
    OPCODE_BARRIER = 0xb1d,
    RELOCATION_ADDRESS = 2,
    RELOCATION_CALL = 0x4b,
};

/* A function with a section of its own. */
struct routine {
    const char *name;
    uint32_t section;
    uint64_t address; /* 0 until it is loaded */
    uint64_t size;
    uint64_t last; /* the offset of its last EXIT or RET */
    const uint8_t *code;
    size_t argument_bytes;
    enum standin_fault fault; /* what running it does, for PTX */
};

struct variable {
    uint64_t address;
    uint64_t size;
    char *bytes;
};

struct image {
    struct buffer elf;
    VECTOR(struct routine) routines;
    VECTOR(struct variable) variables;
    VECTOR(const struct routine *) loaded; /* in the order of loading */
};

/* From PTX text, a cubin file or a relocated image; NULL for anything else. */
struct image *image_create(const void *bytes);

/* Gives the routine and all that it calls their addresses, and says how many had none. */
uint32_t image_load(struct image *image, struct routine *routine);

/* These three give NULL when there is none. */
struct routine *image_routine_named(struct image *image, const char *name);
struct routine *image_routine_at(struct image *image, uint64_t address);
struct routine *image_callee(struct image *image, const struct routine *caller, uint64_t offset);

uint32_t image_opcode(const struct routine *routine, uint64_t offset);

/* The bytes of loaded code or of a variable, or NULL. */
void *image_memory(struct image *image, uint64_t address, size_t size);
