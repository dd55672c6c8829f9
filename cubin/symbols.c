/* Functions and variables, from the symbol table. */
#include <limits.h>

#include "base/scope.h"
#include "cubin/image.h"
#include "cubin/names.h"

enum {
    SYMBOL_IS_ENTRY = 0x10,  /* in st_other */
    SYMBOL_CUDA_OBJECT = 13, /* the type of a variable before device linking */
};

static const char CONSTANT_PREFIX[] = ".nv.constant";

const struct cubin_section *image_symbol_names(const struct cubin *cubin)
{
    return cubin->symbol_table ? cubin_section_numbered(cubin, cubin->symbol_table->header.sh_link)
                               : NULL;
}

/* `section` becomes NULL for a symbol that has none. */
static bool read_entry(const struct cubin *cubin, size_t index, GElf_Sym *entry,
                       struct section **section)
{
    Elf32_Word extended = 0;
    if (index > INT_MAX || !cubin->libelf->gelf_getsymshndx(cubin->symbols, cubin->symbol_sections,
                                                            (int)index, entry, &extended))
        return false;
    uint32_t number = entry->st_shndx < SHN_LORESERVE ? entry->st_shndx : 0;
    *section = image_section(cubin, entry->st_shndx == SHN_XINDEX ? extended : number);
    return true;
}

void image_recover_addresses(struct cubin *cubin)
{
    GElf_Sym entry;
    struct section *section;
    for (size_t i = 1; read_entry(cubin, i, &entry, &section); i++) {
        if (!section || !section_is_code(section) || entry.st_value <= section->public.size)
            continue;
        if (!section->public.address || entry.st_value < section->public.address)
            section->public.address = section->header.sh_addr = entry.st_value;
    }
}

bool image_symbol(const struct cubin *cubin, size_t index, struct symbol *symbol)
{
    GElf_Sym entry;
    struct section *section;
    if (!read_entry(cubin, index, &entry, &section))
        return false;
    const char *name = section_string(image_symbol_names(cubin), entry.st_name);
    *symbol = (struct symbol){.name = name ? name : "", .entry = entry};
    if (section) {
        uint64_t base = section->header.sh_addr;
        symbol->place.section = section->public.index;
        symbol->place.offset = entry.st_value >= base ? entry.st_value - base : entry.st_value;
    }
    return true;
}

static uint64_t address_in(const struct section *section, uint64_t offset)
{
    return section->public.address ? section->public.address + offset : 0;
}

static bool add_function(struct cubin *cubin, const struct section *section,
                         const struct symbol *symbol)
{
    uint64_t offset = symbol->place.offset;
    if (!section_is_code(section) || offset >= section->public.size)
        return true;
    uint64_t room = section->public.size - offset;
    struct cubin_function function = {
        .symbol = symbol->name,
        .name = name_of_symbol(symbol->name),
        .address = address_in(section, offset),
        .size = symbol->entry.st_size ? MINIMUM(symbol->entry.st_size, room) : room,
        .code = section->public.bytes ? section->public.bytes + offset : NULL,
        .section = section->public.index,
        .offset = offset,
        .is_kernel = symbol->entry.st_other & SYMBOL_IS_ENTRY,
    };
    return vector_append(&cubin->functions, function);
}

static bool add_variable(struct cubin *cubin, const struct section *section,
                         const struct symbol *symbol)
{
    struct cubin_data variable = {
        .name = symbol->name,
        .size = symbol->entry.st_size,
        .section = section->public.index,
        .offset = symbol->place.offset,
    };
    if (section_has_prefix(section, CONSTANT_PREFIX)) {
        variable.space = CUBIN_SPACE_CONSTANT;
        variable.bank = (uint32_t)strtoul(section->public.name + strlen(CONSTANT_PREFIX), NULL, 10);
    } else if (section_has_prefix(section, ".nv.shared") ||
               section_has_prefix(section, ".nv_debug.shared")) {
        variable.space = CUBIN_SPACE_SHARED;
    } else if (section_has_prefix(section, ".nv.local")) {
        variable.space = CUBIN_SPACE_LOCAL;
    } else if (!section_has_prefix(section, ".nv.global")) {
        return true;
    }
    /* The driver places each variable by itself, and leaves the section at 0. */
    if (variable.offset > section->public.size && variable.space != CUBIN_SPACE_SHARED) {
        variable.address = symbol->entry.st_value;
        variable.offset = 0;
    }
    return vector_append(&cubin->variables, variable);
}

static bool add_symbol(struct cubin *cubin, const struct symbol *symbol)
{
    const struct section *section = image_section(cubin, symbol->place.section);
    if (!section || !symbol->name[0])
        return true;
    switch (GELF_ST_TYPE(symbol->entry.st_info)) {
    case STT_FUNC:
        return add_function(cubin, section, symbol);
    case STT_OBJECT:
    case SYMBOL_CUDA_OBJECT:
        return add_variable(cubin, section, symbol);
    default:
        return true;
    }
}

/* A function comes before those nested in it. */
static int compare_functions(const void *left, const void *right)
{
    const struct cubin_function *a = left;
    const struct cubin_function *b = right;
    if (a->section != b->section)
        return COMPARE(a->section, b->section);
    if (a->offset != b->offset)
        return COMPARE(a->offset, b->offset);
    return COMPARE(b->size, a->size);
}

static void read_symbols(struct cubin *cubin)
{
    if (cubin->symbols_read)
        return;
    cubin->symbols_read = true;
    struct symbol symbol;
    for (size_t i = 1; image_symbol(cubin, i, &symbol); i++) {
        if (!add_symbol(cubin, &symbol))
            break;
    }
    vector_sort(&cubin->functions, compare_functions);
    for (size_t i = 0; i < cubin->functions.count; i++) {
        struct cubin_function *function = &cubin->functions.items[i];
        struct section *section = &cubin->sections[function->section];
        if (section->function_count++ == 0)
            section->first_function = i;
        const struct cubin_function *first = &cubin->functions.items[section->first_function];
        if (function->offset > first->offset)
            function->parent = first;
    }
}

const struct cubin_function *cubin_functions(struct cubin *cubin, size_t *count)
{
    read_symbols(cubin);
    *count = cubin->functions.count;
    return cubin->functions.items;
}

const struct cubin_function *image_function_in(struct cubin *cubin, struct place place)
{
    read_symbols(cubin);
    const struct section *section = image_section(cubin, place.section);
    for (size_t i = section ? section->function_count : 0; i-- > 0;) {
        const struct cubin_function *function =
            &cubin->functions.items[section->first_function + i];
        if (place.offset >= function->offset && place.offset - function->offset < function->size)
            return function;
    }
    return NULL;
}

const struct cubin_function *cubin_function_at(struct cubin *cubin, uint64_t address)
{
    const struct section *section = image_code_section_at(cubin, address);
    if (!section)
        return NULL;
    return image_function_in(
        cubin, (struct place){section->public.index, address - section->public.address});
}

const struct cubin_data *cubin_variables(struct cubin *cubin, size_t *count)
{
    read_symbols(cubin);
    *count = cubin->variables.count;
    return cubin->variables.items;
}

const struct cubin_data *cubin_variable_named(struct cubin *cubin, const char *name)
{
    read_symbols(cubin);
    vector_each (variable, &cubin->variables) {
        if (strcmp(variable->name, name) == 0)
            return variable;
    }
    return NULL;
}

const struct cubin_data *cubin_variable_at(struct cubin *cubin, uint64_t address)
{
    read_symbols(cubin);
    vector_each (variable, &cubin->variables) {
        if (variable->address && address >= variable->address &&
            address - variable->address < variable->size)
            return variable;
    }
    return NULL;
}
