#include "tests/support/cubin.h"

#include "base/scope.h"
#include "cubin/relocations.h"

enum {
    SECTION_ALIGNMENT = 256,
    RELOCATION_32 = 1,
    RELOCATION_64 = 2,
    RELOCATION_GENERIC_32 = 3,
    RELOCATION_GENERIC_64 = 4,
};

/* Does nothing outside the image. */
static void patch(struct buffer *image, uint64_t offset, uint64_t value, size_t size)
{
    if (offset <= image->size && size <= image->size - offset)
        memcpy(image->data + offset, &value, size);
}

static bool is_loaded(struct cubin *cubin, const struct section *section,
                      const struct cubin_layout *layout)
{
    if (!layout->is_loaded || !section_is_code(section))
        return true;
    const struct cubin_function *function =
        image_function_in(cubin, (struct place){.section = section->public.index});
    return function && layout->is_loaded(function->symbol, layout->context);
}

static void place_sections(struct cubin *cubin, const struct cubin_layout *layout,
                           struct buffer *image)
{
    uint64_t next = layout->base;
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        struct section *section = &cubin->sections[i];
        if (!section_is_code(section) && !section_has_prefix(section, ".nv.global") &&
            !section_has_prefix(section, ".nv.constant"))
            continue;
        section->public.address = is_loaded(cubin, section, layout) ? next : 0;
        next += (section->public.size + SECTION_ALIGNMENT - 1) & -(uint64_t)SECTION_ALIGNMENT;
        uint64_t header = cubin->header.e_shoff + i * sizeof(Elf64_Shdr);
        if (section_is_code(section)) /* the driver shows data's addresses in the symbols alone */
            patch(image, header + offsetof(Elf64_Shdr, sh_addr), section->public.address,
                  sizeof(Elf64_Addr));
    }
}

static uint64_t placed_address(const struct cubin *cubin, const struct symbol *symbol)
{
    return cubin->sections[symbol->place.section].public.address + symbol->place.offset;
}

static void place_symbols(const struct cubin *cubin, struct buffer *image)
{
    struct symbol symbol;
    for (size_t i = 1; image_symbol(cubin, i, &symbol); i++) {
        uint64_t entry = cubin->symbol_table->header.sh_offset + i * sizeof(Elf64_Sym);
        if (symbol.place.section)
            patch(image, entry + offsetof(Elf64_Sym, st_value), placed_address(cubin, &symbol),
                  sizeof(Elf64_Addr));
    }
}

static size_t field_size(uint32_t type)
{
    if (type == RELOCATION_32 || type == RELOCATION_GENERIC_32)
        return sizeof(uint32_t);
    return type == RELOCATION_64 || type == RELOCATION_GENERIC_64 ? sizeof(uint64_t) : 0;
}

static bool relocate(const struct cubin *cubin, const struct section *section, struct buffer *image)
{
    SCOPED(relocations_deinit) struct relocations relocations;
    if (!relocations_init(&relocations, cubin, &section->public))
        return false;
    vector_each (relocation, &relocations.all) {
        size_t size = field_size(relocation->type);
        struct cursor field = section_cursor(&section->public);
        uint64_t held = 0;
        cursor_take(&field, relocation->offset);
        cursor_read(&field, &held, size);
        struct symbol symbol;
        if (field.failed || !image_symbol(cubin, relocation->symbol, &symbol))
            continue;
        uint64_t addend = relocation->has_addend ? relocation->addend : held;
        patch(image, section->header.sh_offset + relocation->offset,
              placed_address(cubin, &symbol) + addend, size);
    }
    return true;
}

bool cubin_lay_out(const void *bytes, size_t size, const struct cubin_layout *layout,
                   struct buffer *image, struct error *error)
{
    SCOPED_CUBIN struct cubin *cubin = cubin_create(bytes, size, error);
    if (!cubin)
        return false;
    if (cubin->loaded_code.count)
        return fail(error, ERROR_STATE, "the image is already relocated");
    buffer_append(image, bytes, size);
    if (image->failed)
        return fail_memory(error);
    place_sections(cubin, layout, image);
    place_symbols(cubin, image);
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        const struct section *section = &cubin->sections[i];
        bool is_debug =
            section_has_prefix(section, ".debug_") || section_has_prefix(section, ".nv_debug_");
        if (is_debug && section->public.bytes && !relocate(cubin, section, image))
            return fail_memory(error);
    }
    return true;
}

const struct cubin_function *cubin_function_named(struct cubin *cubin, const char *name)
{
    size_t count;
    const struct cubin_function *nested = NULL;
    for (const struct cubin_function *function = cubin_functions(cubin, &count); count-- > 0;
         function++) {
        if (strcmp(function->symbol, name) == 0)
            return function;
        if (!nested && strcmp(function->name, name) == 0)
            nested = function;
    }
    return nested;
}
