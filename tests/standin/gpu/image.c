#include "tests/standin/gpu/image.h"

#include <string.h>

#include "tests/standin/gpu/ptx.h"

#define CODE_BASE UINT64_C(0x6a0000000000)
#define ADDRESS_ALIGNMENT UINT64_C(0x100)

#define each_section(section, image) \
    for (Elf64_Shdr * (section) = sections(image); (section) < sections_end(image); (section)++)
#define each_entry(type, entry, image, section)                           \
    for (type *entry = contents(image, section),                          \
              *entry##_end = (entry) + (section)->sh_size / sizeof(type); \
         (entry) < entry##_end; (entry)++)

static Elf64_Ehdr *header(const struct image *image)
{
    return (void *)image->elf.data;
}

static Elf64_Shdr *sections(const struct image *image)
{
    return (void *)(image->elf.data + header(image)->e_shoff);
}

static Elf64_Shdr *sections_end(const struct image *image)
{
    return sections(image) + header(image)->e_shnum;
}

static void *contents(const struct image *image, const Elf64_Shdr *section)
{
    return image->elf.data + section->sh_offset;
}

static const char *section_name(const struct image *image, const Elf64_Shdr *section)
{
    return (char *)contents(image, &sections(image)[header(image)->e_shstrndx]) + section->sh_name;
}

static Elf64_Shdr *symbol_table(const struct image *image)
{
    each_section(section, image) if (section->sh_type == SHT_SYMTAB) return section;
    misuse("an image has no symbols");
}

static Elf64_Sym *symbol_of(const struct image *image, uint64_t relocation_info)
{
    return (Elf64_Sym *)contents(image, symbol_table(image)) + ELF64_R_SYM(relocation_info);
}

static uint64_t reserve_addresses(uint64_t size)
{
    static uint64_t next = CODE_BASE;
    uint64_t address = next;
    next += (size + ADDRESS_ALIGNMENT) & ~(ADDRESS_ALIGNMENT - 1);
    return address;
}

static void relocate(struct image *image)
{
    each_section(section, image)
    {
        if (section->sh_type != SHT_RELA)
            continue;
        char *target = contents(image, &sections(image)[section->sh_info]);
        each_entry(Elf64_Rela, entry, image, section)
        {
            uint64_t value = symbol_of(image, entry->r_info)->st_value + (uint64_t)entry->r_addend;
            if (ELF64_R_TYPE(entry->r_info) == RELOCATION_ADDRESS)
                memcpy(target + entry->r_offset, &value, sizeof value);
        }
    }
}

uint32_t image_opcode(const struct routine *routine, uint64_t offset)
{
    uint16_t word;
    memcpy(&word, routine->code + offset, sizeof word);
    return word & OPCODE_MASK;
}

static void add_routine(struct image *image, const Elf64_Shdr *section)
{
    struct routine *routine = must(vector_push(&image->routines));
    routine->name = section_name(image, section) + strlen(".text.");
    routine->section = (uint32_t)(section - sections(image));
    routine->size = section->sh_size;
    routine->code = contents(image, section);
    uint32_t ending = OPCODE_RETURN;
    each_section(bank, image)
    {
        if (bank->sh_info == routine->section &&
            strncmp(section_name(image, bank), ".nv.constant0.", strlen(".nv.constant0.")) == 0) {
            routine->argument_bytes = bank->sh_size - MINIMUM(bank->sh_size, PARAMETER_OFFSET);
            ending = OPCODE_EXIT;
        }
    }
    for (uint64_t offset = 0; offset < routine->size; offset += INSTRUCTION_SIZE)
        if (image_opcode(routine, offset) == ending)
            routine->last = offset;
    /* A recorded image keeps the addresses that it had. */
    each_entry(Elf64_Sym, symbol, image,
               symbol_table(image)) if (symbol->st_shndx == routine->section &&
                                        ELF64_ST_TYPE(symbol->st_info) == STT_SECTION)
        routine->address = symbol->st_value;
}

static Elf64_Shdr *variable_section(const struct image *image, const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_shndx >= header(image)->e_shnum)
        return NULL;
    Elf64_Shdr *section = &sections(image)[symbol->st_shndx];
    return strcmp(section_name(image, section), ".nv.global.init") == 0 ? section : NULL;
}

/* As with the real driver, variables get addresses and their section does not. */
static void place_variables(struct image *image)
{
    each_entry(Elf64_Sym, symbol, image, symbol_table(image))
    {
        const Elf64_Shdr *section = variable_section(image, symbol);
        if (!section || symbol->st_value >= section->sh_size)
            continue;
        struct variable variable = {reserve_addresses(symbol->st_size), symbol->st_size,
                                    (char *)contents(image, section) + symbol->st_value};
        must(vector_append(&image->variables, variable));
        symbol->st_value = variable.address;
    }
}

static size_t file_size(const Elf64_Ehdr *file)
{
    return MAXIMUM(file->e_shoff + file->e_shnum * sizeof(Elf64_Shdr),
                   file->e_phoff + file->e_phnum * sizeof(Elf64_Phdr));
}

struct image *image_create(const void *bytes)
{
    bool is_elf = strncmp(bytes, ELFMAG, SELFMAG) == 0;
    if (!is_elf && !strstr(bytes, ".entry"))
        return NULL;
    struct image *image = must(calloc(1, sizeof *image));
    if (is_elf)
        buffer_append(&image->elf, bytes, file_size(bytes));
    else
        ptx_compile(bytes, &image->elf);
    must(!image->elf.failed);
    each_section(section, image) if (section->sh_flags & SHF_EXECINSTR) add_routine(image, section);
    if (!is_elf)
        vector_each (routine, &image->routines)
            routine->fault = ptx_fault(bytes, routine->name);
    place_variables(image);
    relocate(image);
    return image;
}

static uint32_t place_routine(struct image *image, struct routine *routine)
{
    if (routine->address)
        return 0;
    routine->address = reserve_addresses(routine->size);
    sections(image)[routine->section].sh_addr = routine->address;
    each_entry(Elf64_Sym, symbol, image,
               symbol_table(image)) if (symbol->st_shndx == routine->section) symbol->st_value +=
        routine->address;
    must(vector_append(&image->loaded, routine));
    uint32_t count = 1;
    for (uint64_t offset = 0; offset < routine->size; offset += INSTRUCTION_SIZE) {
        struct routine *callee = image_callee(image, routine, offset);
        count += callee ? place_routine(image, callee) : 0;
    }
    return count;
}

uint32_t image_load(struct image *image, struct routine *routine)
{
    if (routine->address)
        return 0;
    /* The real driver's section headers show the latest load alone; its symbols show them all. */
    each_section(section, image) section->sh_addr = 0;
    uint32_t count = place_routine(image, routine);
    relocate(image);
    return count;
}

struct routine *image_routine_named(struct image *image, const char *name)
{
    vector_each (routine, &image->routines)
        if (strcmp(routine->name, name) == 0)
            return routine;
    return NULL;
}

struct routine *image_routine_at(struct image *image, uint64_t address)
{
    vector_each (routine, &image->routines)
        if (routine->address && address - routine->address < routine->size)
            return routine;
    return NULL;
}

struct routine *image_callee(struct image *image, const struct routine *caller, uint64_t offset)
{
    if (image_opcode(caller, offset) != OPCODE_CALL)
        return NULL;
    each_section(section, image)
    {
        if (section->sh_type != SHT_RELA || section->sh_info != caller->section)
            continue;
        each_entry(Elf64_Rela, entry, image, section) vector_each (
            routine,
            &image->routines) if (entry->r_offset == offset &&
                                  routine->section ==
                                      symbol_of(image, entry->r_info)->st_shndx) return routine;
    }
    return NULL;
}

void *image_memory(struct image *image, uint64_t address, size_t size)
{
    const struct routine *routine = image_routine_at(image, address);
    if (routine && address + size <= routine->address + routine->size)
        return (void *)(routine->code + (address - routine->address));
    vector_each (variable, &image->variables)
        if (address >= variable->address && address + size <= variable->address + variable->size)
            return variable->bytes + (address - variable->address);
    return NULL;
}
