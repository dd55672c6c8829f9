/* A core file's sections. They form a tree: each names a table, and the entry of that table which
 * it belongs to. One thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Zeroed, it stands for one that is absent, and has no entries. */
struct section {
    uint32_t index;
    uint32_t type;
    const uint8_t *bytes; /* within the file, and of any alignment */
    size_t size;
    size_t entry_size;
    uint64_t address;
};

struct sections {
    const uint8_t *file;
    size_t size;
    const uint8_t *headers;
    uint32_t count;
    struct section strings;
    uint32_t *slots; /* a hash table of section indices, by parent, entry and type */
    size_t slot_mask;
};

/* Borrows the file, and checks that every section lies within it. */
bool sections_init(struct sections *sections, const void *file, size_t size, struct error *error);
void sections_deinit(struct sections *sections);

struct section sections_at(const struct sections *sections, uint32_t index);

/* `parent` is a section's index, or 0 at the top. */
struct section sections_child(const struct sections *sections, uint32_t parent, size_t entry,
                              uint32_t type);

/* From the string table; NULL when `offset` is not a string's. */
const char *sections_string(const struct sections *sections, uint64_t offset);

size_t section_count(struct section table);

/* Newer drivers append members: those that the file lacks are zero. So is an absent entry. */
void section_entry(struct section table, size_t index, void *entry, size_t size);

/* Copies bytes by their address; false unless the section holds them all. */
bool section_read(struct section section, uint64_t address, void *bytes, size_t size);
