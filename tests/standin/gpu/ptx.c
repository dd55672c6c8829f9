#include "tests/standin/gpu/ptx.h"

#include <stdio.h>
#include <string.h>

#include "tests/standin/gpu/image.h"

enum {
    NAME_SIZE = 256,
    GUARD_ALWAYS = 0x7000,
    SYMBOL_IS_KERNEL = 0x10,
    CUDA_OS_ABI = 0x41,
    CUDA_ABI_VERSION = 8,
    FLAGS_SM_90 = 0x6005a04,
    SECTION_ALIGNMENT = 8,
    STRING_SECTION = 1,
    SYMBOL_SECTION = 2,
};

/* A function in the text. Its symbol's number is its position plus one. */
struct source {
    char name[NAME_SIZE];
    bool is_kernel;
    size_t argument_bytes;
    const char *body;
    const char *end;
};

typedef VECTOR(struct source) sources;

struct writer {
    struct buffer *elf;
    struct buffer strings;
    VECTOR(Elf64_Shdr) sections;
    VECTOR(Elf64_Sym) symbols;
};

static const char *find(const char *from, const char *end, const char *word)
{
    return memmem(from, (size_t)(end - from), word, strlen(word));
}

/* The size of the first parameter: `.b8 name[N]`, or 8 bytes. */
static size_t argument_bytes(const char *signature, const char *end)
{
    const char *length = find(signature, end, "[");
    if (length)
        return strtoul(length + 1, NULL, 0);
    if (find(signature, end, "32 "))
        return sizeof(uint32_t);
    return find(signature, end, ".param") ? sizeof(uint64_t) : 0;
}

static const char *closing_brace(const char *text)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '{') - (*text == '}');
        if (depth == 0)
            break;
    }
    return text;
}

static void parse(const char *text, sources *found)
{
    while ((text = strchr(text, '.'))) {
        struct source source = {0};
        source.is_kernel = sscanf(text, ".entry %255[^( \n{]", source.name) == 1;
        bool named = source.is_kernel || sscanf(text, ".func %255[^( \n{]", source.name) == 1;
        source.body = strpbrk(text++, "{;");
        if (!named || !source.body || *source.body != '{')
            continue;
        source.argument_bytes = argument_bytes(text, source.body);
        source.end = closing_brace(source.body++);
        text = source.end;
        must(vector_append(found, source));
    }
}

static uint32_t add_string(struct writer *writer, const char *prefix, const char *name)
{
    size_t offset = writer->strings.size;
    buffer_printf(&writer->strings, "%s%s%c", prefix, name, '\0');
    return (uint32_t)offset;
}

static uint64_t add_bytes(struct buffer *elf, const void *bytes, size_t size)
{
    while (elf->size % SECTION_ALIGNMENT)
        buffer_append(elf, "", 1);
    uint64_t offset = elf->size;
    if (size > 0)
        buffer_append(elf, bytes, size);
    return offset;
}

static uint32_t add_section(struct writer *writer, Elf64_Shdr section, const void *bytes)
{
    section.sh_offset = add_bytes(writer->elf, bytes, section.sh_size);
    section.sh_addralign = SECTION_ALIGNMENT;
    must(vector_append(&writer->sections, section));
    return (uint32_t)writer->sections.count - 1;
}

static void add_instruction(struct buffer *code, uint32_t opcode)
{
    const uint64_t instruction[] = {GUARD_ALWAYS | opcode, 0};
    buffer_append(code, instruction, sizeof instruction);
}

static void translate(const sources *all, const struct source *source, struct buffer *code,
                      struct buffer *calls)
{
    const char *end;
    for (const char *text = source->body; (end = find(text, source->end, ";")); text = end + 1) {
        uint32_t opcode = find(text, end, "bar.sync") ? OPCODE_BARRIER : OPCODE_NOP;
        if (find(text, end + 1, "trap;"))
            opcode = OPCODE_TRAP;
        vector_each (callee, all) {
            if (!find(text, end, "call ") || !find(text, end, callee->name))
                continue;
            Elf64_Rela call = {
                code->size, ELF64_R_INFO((uint64_t)(callee - all->items) + 1, RELOCATION_CALL), 0};
            buffer_append(calls, &call, sizeof call);
            opcode = OPCODE_CALL;
        }
        if (!find(text, end + 1, "ret;"))
            add_instruction(code, opcode);
    }
    add_instruction(code, source->is_kernel ? OPCODE_EXIT : OPCODE_RETURN);
}

static void add_function(struct writer *writer, const sources *all, const struct source *source)
{
    SCOPED(buffer_deinit) struct buffer code = {0};
    SCOPED(buffer_deinit) struct buffer calls = {0};
    translate(all, source, &code, &calls);
    Elf64_Shdr section = {.sh_name = add_string(writer, ".text.", source->name),
                          .sh_type = SHT_PROGBITS,
                          .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                          .sh_size = code.size,
                          .sh_link = SYMBOL_SECTION,
                          .sh_info = (uint32_t)writer->symbols.count};
    uint32_t text = add_section(writer, section, code.data);
    Elf64_Sym symbol = {.st_name = add_string(writer, "", source->name),
                        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                        .st_other = source->is_kernel ? SYMBOL_IS_KERNEL : 0,
                        .st_shndx = (uint16_t)text,
                        .st_size = code.size};
    must(vector_append(&writer->symbols, symbol));
    section = (Elf64_Shdr){.sh_name = add_string(writer, ".rela.text.", source->name),
                           .sh_type = SHT_RELA,
                           .sh_size = calls.size,
                           .sh_link = SYMBOL_SECTION,
                           .sh_info = text,
                           .sh_entsize = sizeof(Elf64_Rela)};
    add_section(writer, section, calls.data);
    if (!source->is_kernel)
        return;
    section = (Elf64_Shdr){.sh_name = add_string(writer, ".nv.constant0.", source->name),
                           .sh_type = SHT_PROGBITS,
                           .sh_flags = SHF_ALLOC,
                           .sh_size = PARAMETER_OFFSET + source->argument_bytes,
                           .sh_info = text};
    SCOPED_FREE void *bank = must(calloc(1, section.sh_size));
    add_section(writer, section, bank);
}

static void finish(struct writer *writer)
{
    size_t size = writer->symbols.count * sizeof(Elf64_Sym);
    writer->sections.items[SYMBOL_SECTION] =
        (Elf64_Shdr){.sh_name = add_string(writer, ".symtab", ""),
                     .sh_type = SHT_SYMTAB,
                     .sh_offset = add_bytes(writer->elf, writer->symbols.items, size),
                     .sh_size = size,
                     .sh_link = STRING_SECTION,
                     .sh_info = 1,
                     .sh_entsize = sizeof(Elf64_Sym)};
    uint32_t name = add_string(writer, ".strtab", "");
    writer->sections.items[STRING_SECTION] = (Elf64_Shdr){
        .sh_name = name,
        .sh_type = SHT_STRTAB,
        .sh_offset = add_bytes(writer->elf, writer->strings.data, writer->strings.size),
        .sh_size = writer->strings.size};
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                     EV_CURRENT, CUDA_OS_ABI, CUDA_ABI_VERSION},
                         .e_type = ET_EXEC,
                         .e_machine = EM_CUDA,
                         .e_version = EV_CURRENT,
                         .e_shoff = add_bytes(writer->elf, writer->sections.items,
                                              writer->sections.count * sizeof(Elf64_Shdr)),
                         .e_flags = FLAGS_SM_90,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = (uint16_t)writer->sections.count,
                         .e_shstrndx = STRING_SECTION};
    memcpy(writer->elf->data, &header, sizeof header);
}

void ptx_compile(const char *text, struct buffer *elf)
{
    sources all = {0};
    parse(text, &all);
    struct writer writer = {.elf = elf};
    must(buffer_extend(elf, sizeof(Elf64_Ehdr)));
    must(vector_extend(&writer.sections, SYMBOL_SECTION + 1));
    must(vector_push(&writer.symbols));
    add_string(&writer, "", "");
    vector_each (source, &all)
        add_function(&writer, &all, source);
    finish(&writer);
    buffer_deinit(&writer.strings);
    vector_deinit(&writer.sections);
    vector_deinit(&writer.symbols);
    vector_deinit(&all);
}

enum standin_fault ptx_fault(const char *text, const char *name)
{
    static const struct {
        const char *word;
        enum standin_fault fault;
    } signs[] = {
        {"ld.", STANDIN_FAULT_LOAD},
        {"st.", STANDIN_FAULT_STORE},
        {"trap;", STANDIN_FAULT_TRAP},
        {"__assertfail", STANDIN_FAULT_ASSERT},
    };
    sources all = {0};
    parse(text, &all);
    enum standin_fault fault = STANDIN_FAULT_NONE;
    vector_each (source, &all)
        for (size_t index = 0; index < COUNT_OF(signs); index++)
            if (strcmp(source->name, name) == 0 && !find(source->body, source->end, "@") &&
                find(source->body, source->end, signs[index].word))
                fault = signs[index].fault;
    vector_deinit(&all);
    return fault;
}
