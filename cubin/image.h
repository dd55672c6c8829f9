/* The inside of a cubin. Code is addressed by section and offset throughout, because a function has
 * no address until the driver loads it. Private to cubin/. One thread at a time. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "cubin/cubin.h"
#include "cubin/libelf.h"

enum {
    IMAGE_INSTRUCTION_SIZE = 16
};

struct section {
    struct cubin_section public;
    GElf_Shdr header;
    size_t first_function;
    size_t function_count;
    struct source_map *source;
    struct facts *facts;
};

struct cubin {
    const struct libelf *libelf;
    Elf *elf;
    GElf_Ehdr header;
    struct section *sections;
    uint32_t section_count;
    VECTOR(struct section *) loaded_code; /* by address */
    const struct section *symbol_table;   /* these three may be NULL */
    Elf_Data *symbols;
    Elf_Data *symbol_sections;

    bool symbols_read;
    VECTOR(struct cubin_function) functions;
    VECTOR(struct cubin_data) variables;

    /* These belong to source_map.c, as each section's `source` does. */
    struct debug_index *debug;
    void (*release_debug)(struct cubin *cubin);
};

struct place {
    uint32_t section; /* 0 when unknown */
    uint64_t offset;
};

struct symbol {
    const char *name;
    GElf_Sym entry;
    struct place place;
};

/* NULL for 0 and for an index out of range. */
struct section *image_section(const struct cubin *cubin, uint64_t index);
struct section *image_code_section_at(const struct cubin *cubin, uint64_t address);
bool section_is_code(const struct section *section);
bool section_has_prefix(const struct section *section, const char *prefix);

/* Over nothing when `section` is NULL or holds no bytes. */
struct cursor section_cursor(const struct cubin_section *section);

/* NULL unless a whole string lies there. */
const char *section_string(const struct cubin_section *section, uint64_t offset);

/* The entries of a symbol or relocation table, for libelf's accessors; or NULL. */
Elf_Data *image_table(const struct cubin *cubin, const struct section *section);

/* An image that is fetched again can have a loaded function's address in its symbols, and 0 in its
 * section header. */
void image_recover_addresses(struct cubin *cubin);

const struct cubin_section *image_symbol_names(const struct cubin *cubin);
bool image_symbol(const struct cubin *cubin, size_t index, struct symbol *symbol);

/* The innermost function there, or NULL. */
const struct cubin_function *image_function_in(struct cubin *cubin, struct place place);
