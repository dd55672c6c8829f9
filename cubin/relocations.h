/* Relocations, which tell whose address a field of a debug section holds even while that address
 * is still 0. Private to cubin/. One thread at a time. */
#pragma once

#include "cubin/image.h"

struct relocation {
    uint64_t offset; /* of the field, in the section that is relocated */
    uint32_t type;
    uint32_t symbol;
    uint64_t addend;
    bool has_addend; /* otherwise the field holds it */
};

/* Those of one section, by offset. */
struct relocations {
    const struct cubin *cubin;
    const struct cubin_section *section;
    VECTOR(struct relocation) all;
};

/* False when out of memory. Needs relocations_deinit either way. */
bool relocations_init(struct relocations *relocations, const struct cubin *cubin,
                      const struct cubin_section *section);
void relocations_deinit(struct relocations *relocations);

/* Reads the 64-bit code address at `cursor`, which is within the section. */
struct place relocations_read_place(const struct relocations *relocations, struct cursor *cursor);
