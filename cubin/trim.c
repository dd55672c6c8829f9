/* Sections keep their numbers, addresses and sizes. One that is dropped becomes SHT_NOBITS. */
#include "cubin/trim.h"

#include "base/scope.h"
#include "cubin/relocations.h"

enum {
    ALIGNMENT = 8
};

enum interest {
    INTEREST_NONE,
    INTEREST_CALLED,
    INTEREST_SAMPLED,
};

static bool mark_callees(const struct cubin *cubin, const struct section *caller,
                         enum interest *interests, uint64_t *budget)
{
    SCOPED(relocations_deinit) struct relocations relocations;
    if (!relocations_init(&relocations, cubin, &caller->public))
        return false;
    vector_each (relocation, &relocations.all) {
        struct symbol symbol;
        if (!image_symbol(cubin, relocation->symbol, &symbol))
            continue;
        const struct section *callee = image_section(cubin, symbol.place.section);
        if (callee && section_is_code(callee) && !interests[symbol.place.section] &&
            callee->public.size <= *budget) {
            interests[symbol.place.section] = INTEREST_CALLED;
            *budget -= callee->public.size;
        }
    }
    return true;
}

static bool holds_lines(const struct section *section)
{
    static const char *const names[] = {".debug_line", ".debug_str", ".debug_info",
                                        ".debug_abbrev"};
    for (size_t i = 0; section && i < COUNT_OF(names); i++) {
        if (strcmp(section->public.name, names[i]) == 0)
            return true;
    }
    return false;
}

static bool is_needed(const struct cubin *cubin, const struct section *section,
                      const enum interest *interests)
{
    uint32_t type = section->header.sh_type;
    if (section_is_code(section))
        return interests[section->public.index];
    if (type == SHT_SYMTAB || type == SHT_STRTAB || type == SHT_SYMTAB_SHNDX)
        return true;
    const struct section *subject = image_section(cubin, section->header.sh_info);
    if (type == SHT_REL || type == SHT_RELA)
        return holds_lines(subject);
    if (section_has_prefix(section, ".nv.info") || section_has_prefix(section, ".nv.constant"))
        return !subject || interests[subject->public.index];
    return holds_lines(section);
}

static void align(struct buffer *image)
{
    static const char zeros[ALIGNMENT];
    buffer_append(image, zeros, -image->size % ALIGNMENT);
}

static bool write_image(const struct cubin *cubin, const enum interest *interests,
                        struct buffer *image)
{
    SCOPED(buffer_deinit) struct buffer table = {0};
    Elf64_Ehdr header = cubin->header;
    buffer_append(image, &header, sizeof header);
    for (uint32_t i = 0; i < cubin->section_count; i++) {
        const struct section *section = &cubin->sections[i];
        Elf64_Shdr entry = section->header;
        align(image);
        if (i > 0) {
            entry.sh_addr = section->public.address;
            entry.sh_offset = image->size;
            if (section->public.bytes && is_needed(cubin, section, interests))
                buffer_append(image, section->public.bytes, section->public.size);
            else
                entry.sh_type = SHT_NOBITS;
        }
        buffer_append(&table, &entry, sizeof entry);
    }
    align(image);
    header.e_phoff = header.e_phnum = 0;
    header.e_shoff = image->size;
    buffer_append(image, table.data, table.size);
    if (image->failed || table.failed)
        return false;
    memcpy(image->data, &header, sizeof header);
    return true;
}

bool cubin_trim(const struct cubin *cubin, const uint64_t *addresses, size_t count,
                struct buffer *image, struct error *error)
{
    SCOPED_FREE enum interest *interests = calloc(cubin->section_count, sizeof *interests);
    if (!interests)
        return fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct section *section = image_code_section_at(cubin, addresses[i]);
        if (section)
            interests[section->public.index] = INTEREST_SAMPLED;
    }
    uint64_t budget = CUBIN_TRIM_CALLEE_LIMIT;
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        if (interests[i] == INTEREST_SAMPLED &&
            !mark_callees(cubin, &cubin->sections[i], interests, &budget))
            return fail_memory(error);
    }
    return write_image(cubin, interests, image) || fail_memory(error);
}
