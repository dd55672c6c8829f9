/* What one request about a frame works with. Types and values live in its memory and die with it.
 * Private to this folder. One thread at a time. */
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/vector.h"
#include "ctl/debugger/variables/frame.h"
#include "cubin/cubin.h"

enum {
    INSTRUCTION_SIZE = 16
};

struct variables_image {
    struct cubin *cubin;
    const void *bytes;
    size_t size;
    bool dwarf_tried;
    Elf *elf;
    Dwarf *dwarf;
};

enum space {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_PARAMETER,
    SPACE_CONSTANT,
    SPACE_COUNT,
};

struct evaluation {
    const struct variables_frame *frame;
    struct error *error;
    struct variables_image *image; /* the frame's, or NULL */
    uint64_t pc;                   /* for a caller, that of the call */
    VECTOR(Dwarf_Die) scopes;      /* the frame's blocks, innermost first, then its function */
    VECTOR(void *) allocations;
    bool is_skipping; /* in an operand that C would not evaluate: reads give zeros */
    struct {
        enum space space;
        uint64_t address;
        struct buffer bytes;
    } window; /* memory that was read ahead */
};

void evaluation_deinit(struct evaluation *evaluation);

/* Zeroed. These two set the error when they give NULL. */
void *evaluation_allocate(struct evaluation *evaluation, size_t size);
char *evaluation_format(struct evaluation *evaluation, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool evaluation_read(struct evaluation *evaluation, enum space space, uint64_t address, void *bytes,
                     size_t size);
bool evaluation_write(struct evaluation *evaluation, enum space space, uint64_t address,
                      const void *bytes, size_t size);

/* Lets the reads of a struct's or an array's parts share one request, if that succeeds. */
void evaluation_read_ahead(struct evaluation *evaluation, enum space space, uint64_t address,
                           uint64_t size);

/* The instruction that a call is executing. */
uint64_t call_instruction(const struct variables_frame *frame, size_t call);

/* As in the protocol. */
const char *space_name(enum space space);

/* The space that the entry's DW_AT_address_class names, or `fallback`. */
enum space space_of_entry(Dwarf_Die *entry, enum space fallback);

/* NULL when `image` is, or -G did not build it. */
Dwarf *image_dwarf(struct variables_image *image);
