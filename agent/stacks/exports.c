#include "agent/stacks/exports.h"

#include <string.h>

#include "snapshot/identity.h"

enum {
    ENTRY_LIMIT = 256, /* in the dynamic section, and in one chain of the hash table */
    NAME_SIZE = 64,
    GNU_HASH_START = 5381,
    GNU_HASH_FACTOR = 33,
};

struct gnu_hash_header {
    uint32_t buckets;
    uint32_t first_symbol;
    uint32_t filter_words;
    uint32_t filter_shift;
};

static void read_dynamic_section(struct exports *exports, uint64_t address, uint64_t start)
{
    Elf64_Dyn entry;
    for (size_t i = 0; i < ENTRY_LIMIT; i++) {
        if (!memory_read(exports->memory, address + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL)
            return;
        /* The loader relocates these in place, unless the section is read-only. */
        uint64_t target = entry.d_un.d_ptr + (entry.d_un.d_ptr < start ? exports->bias : 0);
        if (entry.d_tag == DT_GNU_HASH)
            exports->hashes = target;
        else if (entry.d_tag == DT_SYMTAB)
            exports->symbols = target;
        else if (entry.d_tag == DT_STRTAB)
            exports->names = target;
    }
}

bool exports_open(struct exports *exports, const struct memory *memory, uint64_t start)
{
    *exports = (struct exports){.memory = memory};
    struct elf_opening opening;
    if (!memory_read(memory, start, &opening, sizeof opening))
        return false;
    uint64_t dynamic = 0;
    Elf64_Phdr segment;
    for (size_t i = 0; elf_opening_segment(&opening, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            exports->bias = start - segment.p_vaddr;
        else if (segment.p_type == PT_DYNAMIC)
            dynamic = segment.p_vaddr;
    }
    if (dynamic)
        read_dynamic_section(exports, exports->bias + dynamic, start);
    return exports->hashes && exports->symbols && exports->names;
}

static uint64_t address_if_named(const struct exports *exports, uint64_t index, const char *name)
{
    const struct memory *memory = exports->memory;
    Elf64_Sym symbol;
    char found[NAME_SIZE];
    bool matches =
        memory_read(memory, exports->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
        symbol.st_shndx != SHN_UNDEF &&
        memory_read_text(memory, exports->names + symbol.st_name, found, sizeof found) &&
        strcmp(found, name) == 0;
    return matches ? exports->bias + symbol.st_value : 0;
}

uint64_t exports_find(const struct exports *exports, const char *name)
{
    struct gnu_hash_header header;
    if (!memory_read(exports->memory, exports->hashes, &header, sizeof header) || !header.buckets)
        return 0;
    uint32_t hash = GNU_HASH_START;
    for (const char *letter = name; *letter; letter++)
        hash = hash * GNU_HASH_FACTOR + (uint8_t)*letter;
    uint64_t buckets = exports->hashes + sizeof header + header.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + header.buckets * sizeof hash;
    uint64_t first = memory_u32(exports->memory, buckets + hash % header.buckets * sizeof hash);
    for (uint64_t index = first; first && index < first + ENTRY_LIMIT; index++) {
        /* The low bit ends the chain. */
        uint32_t link =
            memory_u32(exports->memory, chains + (index - header.first_symbol) * sizeof hash);
        uint64_t address = (link | 1) == (hash | 1) ? address_if_named(exports, index, name) : 0;
        if (address || link & 1)
            return address;
    }
    return 0;
}
