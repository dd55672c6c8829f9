#include "ctl/sources/core/sections.h"

#include <cudacoredump.h>
#include <elf.h>
#include <string.h>

#include "base/scope.h"

enum {
    MACHINE_CUDA = 190
};

/* Each table's entry in the first drivers that wrote core files. */
static size_t least_entry_size(uint32_t type)
{
    switch (type) {
    case CUDBG_SHT_DEV_TABLE:
        return offsetof(CudbgDeviceTableEntry, numUniformRegsPrWarp);
    case CUDBG_SHT_CTX_TABLE:
        return offsetof(CudbgContextTableEntry, tid);
    case CUDBG_SHT_MOD_TABLE:
        return sizeof(uint64_t);
    case CUDBG_SHT_GRID_TABLE:
        return offsetof(CudbgGridTableEntry, clusterDimX);
    case CUDBG_SHT_CB_TABLE:
        return offsetof(CudbgConstBankTableEntry, bankId) + sizeof(uint32_t);
    case CUDBG_SHT_SM_TABLE:
        return sizeof(uint32_t);
    case CUDBG_SHT_CTA_TABLE:
        return offsetof(CudbgCTATableEntry, blockIdxZ) + sizeof(uint32_t);
    case CUDBG_SHT_WP_TABLE:
        return offsetof(CudbgWarpTableEntry, errorPCValid) + sizeof(uint32_t);
    case CUDBG_SHT_LN_TABLE:
        return offsetof(CudbgThreadTableEntry, ccRegister);
    case CUDBG_SHT_BT:
        return offsetof(CudbgBacktraceTableEntry, level) + sizeof(uint32_t);
    default:
        return 0;
    }
}

static Elf64_Shdr header_at(const struct sections *sections, uint32_t index)
{
    Elf64_Shdr header;
    memcpy(&header, sections->headers + (size_t)index * sizeof header, sizeof header);
    return header;
}

/* The slot that holds such a section, or the empty one where it would go. */
static uint32_t *slot_for(const struct sections *sections, uint32_t parent, size_t entry,
                          uint32_t type)
{
    uint64_t key = (uint64_t)parent << 32 ^ entry << 8 ^ type;
    size_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (;; slot++) {
        uint32_t *found = &sections->slots[slot & sections->slot_mask];
        if (*found == 0)
            return found;
        Elf64_Shdr header = header_at(sections, *found);
        if (header.sh_link == parent && header.sh_info == entry && header.sh_type == type)
            return found;
    }
}

static bool find_headers(struct sections *sections, uint32_t *names, struct error *error)
{
    Elf64_Ehdr header;
    if (sections->size < sizeof header)
        return fail(error, ERROR_CORRUPT, "the core file is cut short, within its header");
    memcpy(&header, sections->file, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_type != ET_CORE || header.e_machine != MACHINE_CUDA)
        return fail(error, ERROR_CORRUPT, "not a GPU's core file (for a process's, use gdb)");
    if (header.e_shoff == 0)
        return fail(error, ERROR_CORRUPT, "the core file was never finished: it has no sections");
    if (header.e_shentsize != sizeof(Elf64_Shdr))
        return fail(error, ERROR_CORRUPT, "the core file's header is damaged");

    size_t room = 0;
    if (header.e_shoff < sections->size)
        room = (sections->size - header.e_shoff) / sizeof(Elf64_Shdr);
    uint64_t count = header.e_shnum;
    *names = header.e_shstrndx;
    if (room) {
        /* A full GPU has far more sections than the header's 16 bits can count. */
        sections->headers = sections->file + header.e_shoff;
        count = count ? count : header_at(sections, 0).sh_size;
        *names = *names == SHN_XINDEX ? header_at(sections, 0).sh_link : *names;
    }
    if (room == 0 || count > room || count > INT32_MAX)
        return fail(error, ERROR_CORRUPT,
                    "the core file is cut short: its list of sections ends beyond its %zu bytes",
                    sections->size);
    sections->count = (uint32_t)count;
    return true;
}

static bool index_section(struct sections *sections, uint32_t index, uint32_t names,
                          struct error *error)
{
    Elf64_Shdr header = header_at(sections, index);
    if (header.sh_offset > sections->size || header.sh_size > sections->size - header.sh_offset)
        return fail(error, ERROR_CORRUPT,
                    "the core file is cut short or damaged: section %u lies beyond its end", index);
    size_t least = least_entry_size(header.sh_type);
    if (least && header.sh_size &&
        (header.sh_entsize < least || header.sh_size % header.sh_entsize != 0))
        return fail(error, ERROR_CORRUPT,
                    "the core file is damaged: the entries of section %u have an impossible size",
                    index);
    if (header.sh_type == SHT_STRTAB && index != names)
        sections->strings = sections_at(sections, index);
    *slot_for(sections, header.sh_link, header.sh_info, header.sh_type) = index;
    return true;
}

bool sections_init(struct sections *sections, const void *file, size_t size, struct error *error)
{
    *sections = (struct sections){.file = file, .size = size};
    uint32_t names;
    if (!find_headers(sections, &names, error))
        return false;
    size_t slots = 2;
    while (slots < (size_t)sections->count * 2)
        slots *= 2;
    sections->slot_mask = slots - 1;
    sections->slots = calloc(slots, sizeof *sections->slots);
    if (!sections->slots)
        return fail_memory(error);
    for (uint32_t index = 1; index < sections->count; index++) {
        if (!index_section(sections, index, names, error))
            return false;
    }
    return true;
}

void sections_deinit(struct sections *sections)
{
    free(sections->slots);
}

struct section sections_at(const struct sections *sections, uint32_t index)
{
    if (index == 0)
        return (struct section){0};
    Elf64_Shdr header = header_at(sections, index);
    return (struct section){.index = index,
                            .type = header.sh_type,
                            .bytes = sections->file + header.sh_offset,
                            .size = header.sh_size,
                            .entry_size = header.sh_entsize ? header.sh_entsize : header.sh_size,
                            .address = header.sh_addr};
}

struct section sections_child(const struct sections *sections, uint32_t parent, size_t entry,
                              uint32_t type)
{
    return sections_at(sections, *slot_for(sections, parent, entry, type));
}

const char *sections_string(const struct sections *sections, uint64_t offset)
{
    struct section strings = sections->strings;
    if (offset >= strings.size || !memchr(strings.bytes + offset, '\0', strings.size - offset))
        return NULL;
    return (const char *)strings.bytes + offset;
}

size_t section_count(struct section table)
{
    return table.size ? table.size / table.entry_size : 0;
}

void section_entry(struct section table, size_t index, void *entry, size_t size)
{
    memset(entry, 0, size);
    if (index < section_count(table))
        memcpy(entry, table.bytes + index * table.entry_size, MINIMUM(size, table.entry_size));
}

bool section_read(struct section section, uint64_t address, void *bytes, size_t size)
{
    uint64_t offset = address - section.address;
    if (address < section.address || offset >= section.size || size > section.size - offset)
        return false;
    memcpy(bytes, section.bytes + offset, size);
    return true;
}
