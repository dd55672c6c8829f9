#include "cubin/relocations.h"

#include "base/scope.h"

static bool read_entry(const struct libelf *libelf, Elf_Data *table, int index,
                       struct relocation *relocation)
{
    GElf_Rela entry = {0};
    GElf_Rel plain;
    bool has_addend = table->d_type == ELF_T_RELA;
    if (has_addend) {
        if (!libelf->gelf_getrela(table, index, &entry))
            return false;
    } else {
        if (!libelf->gelf_getrel(table, index, &plain))
            return false;
        entry = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    }
    *relocation = (struct relocation){
        .offset = entry.r_offset,
        .type = (uint32_t)GELF_R_TYPE(entry.r_info),
        .symbol = (uint32_t)GELF_R_SYM(entry.r_info),
        .addend = (uint64_t)entry.r_addend,
        .has_addend = has_addend,
    };
    return true;
}

static int compare_offsets(const void *left, const void *right)
{
    uint64_t a = ((const struct relocation *)left)->offset;
    uint64_t b = ((const struct relocation *)right)->offset;
    return COMPARE(a, b);
}

bool relocations_init(struct relocations *relocations, const struct cubin *cubin,
                      const struct cubin_section *section)
{
    *relocations = (struct relocations){.cubin = cubin, .section = section};
    for (uint32_t i = 1; section && i < cubin->section_count; i++) {
        const GElf_Shdr *header = &cubin->sections[i].header;
        if ((header->sh_type != SHT_RELA && header->sh_type != SHT_REL) ||
            header->sh_info != section->index)
            continue;
        Elf_Data *table = image_table(cubin, &cubin->sections[i]);
        struct relocation relocation;
        for (int j = 0; table && read_entry(cubin->libelf, table, j, &relocation); j++) {
            if (!vector_append(&relocations->all, relocation))
                return false;
        }
    }
    vector_sort(&relocations->all, compare_offsets);
    return true;
}

void relocations_deinit(struct relocations *relocations)
{
    vector_deinit(&relocations->all);
}

static const struct relocation *find(const struct relocations *relocations, const uint8_t *field)
{
    if (!relocations->all.count)
        return NULL;
    struct relocation key = {.offset = (uint64_t)(field - relocations->section->bytes)};
    return bsearch(&key, relocations->all.items, relocations->all.count, sizeof key,
                   compare_offsets);
}

static struct place place_of_address(const struct cubin *cubin, uint64_t address)
{
    const struct section *section = image_code_section_at(cubin, address);
    if (!section)
        section = image_code_section_at(cubin, address - 1); /* the end of a range */
    return section ? (struct place){section->public.index, address - section->public.address}
                   : (struct place){0};
}

struct place relocations_read_place(const struct relocations *relocations, struct cursor *cursor)
{
    const struct cubin *cubin = relocations->cubin;
    const uint8_t *field = cursor->next;
    uint64_t value = cursor_u64(cursor);
    if (cursor->failed)
        return (struct place){0};
    const struct relocation *relocation = find(relocations, field);
    struct symbol symbol;
    if (!relocation || !image_symbol(cubin, relocation->symbol, &symbol) || !symbol.place.section)
        return place_of_address(cubin, value);
    struct place place = symbol.place;
    uint64_t base = cubin->sections[place.section].header.sh_addr;
    if (relocation->has_addend)
        place.offset += relocation->addend;
    else if (base && value >= base)
        place.offset = value - base; /* already applied */
    else
        place.offset += value;
    return place;
}
