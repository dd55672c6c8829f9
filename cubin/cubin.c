#include "cubin/cubin.h"

#include "base/prefix.h"
#include "base/scope.h"
#include "cubin/image.h"

enum {
    /* From this ABI version on, the architecture is in the second byte of the flags. */
    SHIFTED_FLAGS_ABI = 8,
    ARCHITECTURE_SHIFT = 8,
    ARCHITECTURE_MASK = 0xff,
};

struct section *image_section(const struct cubin *cubin, uint64_t index)
{
    return index > 0 && index < cubin->section_count ? &cubin->sections[index] : NULL;
}

bool section_is_code(const struct section *section)
{
    return section->header.sh_flags & SHF_EXECINSTR;
}

bool section_has_prefix(const struct section *section, const char *prefix)
{
    return starts_with(section->public.name, prefix);
}

struct cursor section_cursor(const struct cubin_section *section)
{
    return section && section->bytes ? cursor_over(section->bytes, section->size)
                                     : (struct cursor){0};
}

const char *section_string(const struct cubin_section *section, uint64_t offset)
{
    if (!section || !section->bytes || offset >= section->size)
        return NULL;
    const char *text = (const char *)section->bytes + offset;
    return memchr(text, '\0', section->size - offset) ? text : NULL;
}

Elf_Data *image_table(const struct cubin *cubin, const struct section *section)
{
    if (!section || !section->public.bytes || (section->header.sh_flags & SHF_COMPRESSED))
        return NULL;
    return cubin->libelf->elf_getdata(cubin->libelf->elf_getscn(cubin->elf, section->public.index),
                                      NULL);
}

bool cubin_is_debug_build(const struct cubin *cubin)
{
    return cubin_section_named(cubin, ".nv_debug_info_reg_sass") != NULL;
}

static bool read_header(struct cubin *cubin, const void *bytes, size_t size, struct error *error)
{
    static const uint8_t identity[] = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB};
    if (size < sizeof(Elf64_Ehdr) || memcmp(bytes, identity, sizeof identity) != 0)
        return fail(error, ERROR_CORRUPT, "not a 64-bit ELF image");
    /* libelf takes writable memory, but writes only when asked to change the image. */
    cubin->elf = cubin->libelf->elf_memory((char *)bytes, size);
    if (!cubin->elf || !cubin->libelf->gelf_getehdr(cubin->elf, &cubin->header))
        return fail(error, ERROR_CORRUPT, "the image's ELF header is damaged");
    if (cubin->header.e_machine != EM_CUDA)
        return fail(error, ERROR_CORRUPT, "the image holds no GPU code");
    return true;
}

static bool read_section(struct cubin *cubin, uint32_t index, struct cursor file)
{
    struct section *section = &cubin->sections[index];
    const GElf_Shdr *header = &section->header;
    if (!cubin->libelf->gelf_getshdr(cubin->libelf->elf_getscn(cubin->elf, index),
                                     &section->header))
        return false;
    section->public =
        (struct cubin_section){.index = index, .address = header->sh_addr, .size = header->sh_size};
    cursor_take(&file, header->sh_offset);
    if (header->sh_type != SHT_NOBITS)
        section->public.bytes = cursor_take(&file, header->sh_size);
    if (header->sh_type == SHT_SYMTAB && !cubin->symbol_table) {
        cubin->symbol_table = section;
        cubin->symbols = image_table(cubin, section);
    }
    if (header->sh_type == SHT_SYMTAB_SHNDX && !cubin->symbol_sections)
        cubin->symbol_sections = image_table(cubin, section);
    return true;
}

static bool read_sections(struct cubin *cubin, struct cursor file, struct error *error)
{
    size_t count;
    size_t names_index;
    if (cubin->libelf->elf_getshdrnum(cubin->elf, &count) != 0 ||
        cubin->libelf->elf_getshdrstrndx(cubin->elf, &names_index) != 0 || names_index >= count ||
        count > file.left / sizeof(Elf64_Shdr))
        return fail(error, ERROR_CORRUPT, "the image's section table is cut short or damaged");
    cubin->sections = calloc(count, sizeof *cubin->sections);
    if (!cubin->sections)
        return fail_memory(error);
    cubin->section_count = (uint32_t)count;
    for (uint32_t i = 0; i < count; i++) {
        if (!read_section(cubin, i, file))
            return fail(error, ERROR_CORRUPT, "section %u of the image is damaged", i);
    }
    for (uint32_t i = 0; i < count; i++) {
        struct section *section = &cubin->sections[i];
        const char *name =
            section_string(&cubin->sections[names_index].public, section->header.sh_name);
        section->public.name = name ? name : "";
    }
    image_recover_addresses(cubin);
    return true;
}

static int compare_addresses(const void *left, const void *right)
{
    uint64_t a = (*(struct section *const *)left)->public.address;
    uint64_t b = (*(struct section *const *)right)->public.address;
    return COMPARE(a, b);
}

static bool index_loaded_code(struct cubin *cubin, struct error *error)
{
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        struct section *section = &cubin->sections[i];
        if (section_is_code(section) && section->public.address && section->public.size &&
            !vector_append(&cubin->loaded_code, section))
            return fail_memory(error);
    }
    vector_sort(&cubin->loaded_code, compare_addresses);
    return true;
}

struct cubin *cubin_create(const void *bytes, size_t size, struct error *error)
{
    const struct libelf *libelf = libelf_load(error);
    if (!libelf)
        return NULL;
    struct cubin *cubin = calloc(1, sizeof *cubin);
    if (!cubin) {
        (void)fail_memory(error);
        return NULL;
    }
    cubin->libelf = libelf;
    if (read_header(cubin, bytes, size, error) &&
        read_sections(cubin, cursor_over(bytes, size), error) && index_loaded_code(cubin, error))
        return cubin;
    cubin_destroy(cubin);
    return NULL;
}

void cubin_destroy(struct cubin *cubin)
{
    if (!cubin)
        return;
    for (uint32_t i = 0; i < cubin->section_count; i++)
        free(cubin->sections[i].facts);
    if (cubin->debug)
        cubin->release_debug(cubin);
    vector_deinit(&cubin->variables);
    vector_deinit(&cubin->functions);
    vector_deinit(&cubin->loaded_code);
    free(cubin->sections);
    cubin->libelf->elf_end(cubin->elf);
    free(cubin);
}

uint32_t cubin_architecture(const struct cubin *cubin)
{
    bool shifted = cubin->header.e_ident[EI_ABIVERSION] >= SHIFTED_FLAGS_ABI;
    return (cubin->header.e_flags >> (shifted ? ARCHITECTURE_SHIFT : 0)) & ARCHITECTURE_MASK;
}

const struct cubin_section *cubin_section_named(const struct cubin *cubin, const char *name)
{
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        if (strcmp(cubin->sections[i].public.name, name) == 0)
            return &cubin->sections[i].public;
    }
    return NULL;
}

const struct cubin_section *cubin_section_numbered(const struct cubin *cubin, uint32_t index)
{
    const struct section *section = image_section(cubin, index);
    return section ? &section->public : NULL;
}

struct section *image_code_section_at(const struct cubin *cubin, uint64_t address)
{
    size_t low = 0;
    size_t high = cubin->loaded_code.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct section *section = cubin->loaded_code.items[middle];
        if (address < section->public.address)
            high = middle;
        else if (address - section->public.address >= section->public.size)
            low = middle + 1;
        else
            return section;
    }
    return NULL;
}

bool cubin_contains(const struct cubin *cubin, uint64_t address)
{
    return image_code_section_at(cubin, address) != NULL;
}

const uint8_t *cubin_code_at(const struct cubin *cubin, uint64_t address, size_t *size)
{
    const struct section *section = image_code_section_at(cubin, address);
    if (!section || !section->public.bytes)
        return NULL;
    uint64_t offset = address - section->public.address;
    *size = section->public.size - offset;
    return section->public.bytes + offset;
}
