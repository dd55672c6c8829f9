#include "ctl/sources/stacks/callers.h"

#include <gelf.h>

#include "base/cursor.h"

enum {
    CODE_SIZE = 8,
    /* Version 1, and the encodings that every linker uses: 32-bit offsets from the table. */
    SEARCH_TABLE_FORM = 0x3b031b01,
};

/* The rest of the segment of that type and with those flags, from `address` on; or, for address 0,
 * all of it, with its address written back. */
static struct cursor find_segment(Dwfl_Module *module, uint32_t type, uint32_t flags,
                                  uint64_t *address)
{
    Dwarf_Addr bias = 0;
    size_t size = 0;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;
    GElf_Phdr segment;
    for (int i = 0; bytes && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t offset = *address ? *address - bias - segment.p_vaddr : 0;
        if (segment.p_type != type || (segment.p_flags & flags) != flags ||
            offset >= segment.p_filesz)
            continue;
        *address = bias + segment.p_vaddr + offset;
        struct cursor file = cursor_over(bytes, size);
        cursor_take(&file, segment.p_offset + offset);
        return cursor_split(&file, segment.p_filesz - offset);
    }
    return (struct cursor){.failed = true};
}

static const uint8_t *read_code(Dwfl *session, uint64_t address)
{
    struct cursor code = find_segment(dwfl_addrmodule(session, address), PT_LOAD, PF_X, &address);
    return cursor_take(&code, CODE_SIZE);
}

/* From the unwinder's search table, which stripped objects have too. 0 when unknown. */
static uint64_t function_start(Dwfl *session, uint64_t pc)
{
    uint64_t base = 0;
    struct cursor table = find_segment(dwfl_addrmodule(session, pc), PT_GNU_EH_FRAME, 0, &base);
    if (cursor_u32(&table) != SEARCH_TABLE_FORM)
        return 0;
    cursor_u32(&table); /* where the frame descriptions are */
    uint32_t high = cursor_u32(&table);
    uint64_t start = 0;
    for (uint32_t low = 0; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct cursor entry = table;
        cursor_take(&entry, (size_t)middle * 2 * sizeof(int32_t));
        uint64_t address = base + (uint64_t)(int32_t)cursor_u32(&entry);
        if (address <= pc) {
            start = address;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return start;
}

enum call {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT,
};

/* `code` is the CODE_SIZE bytes before a return address, and `distance` counts from that. */
#ifdef __aarch64__
static enum call decode_call(const uint8_t *code, int64_t *distance)
{
    uint32_t instruction;
    memcpy(&instruction, code + 4, sizeof instruction);
    *distance = (int64_t)((int32_t)(instruction << 6) >> 4) - 4;
    if (instruction >> 26 == 0x25) /* bl */
        return CALL_DIRECT;
    return (instruction & 0xfffffc1f) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE; /* blr */
}

static bool is_linkage_stub(const uint8_t *code)
{
    uint32_t instruction;
    memcpy(&instruction, code, sizeof instruction);
    return (instruction & 0x9f00001f) == 0x90000010; /* adrp x16 */
}
#else
static enum call decode_call(const uint8_t *code, int64_t *distance)
{
    int32_t relative;
    memcpy(&relative, code + 4, sizeof relative);
    *distance = relative;
    if (code[3] == 0xe8)
        return CALL_DIRECT;
    /* ff /2, with an operand of up to five more bytes */
    for (size_t i = 1; i < CODE_SIZE - 1; i++) {
        if (code[i] == 0xff && (code[i + 1] >> 3 & 7) == 2)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

/* A jump through memory, perhaps after endbr64 and a bnd prefix. */
static bool is_linkage_stub(const uint8_t *code)
{
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    code += *code == 0xf2;
    return code[0] == 0xff && code[1] == 0x25;
}
#endif

enum caller_fit callers_judge(Dwfl *session, uint64_t return_address, uint64_t pc)
{
    const uint8_t *before = read_code(session, return_address - CODE_SIZE);
    int64_t distance = 0;
    enum call call = before ? decode_call(before, &distance) : CALL_NONE;
    if (call != CALL_DIRECT)
        return call == CALL_INDIRECT ? CALLER_POSSIBLE : CALLER_NONE;
    uint64_t target = return_address + (uint64_t)distance;
    const uint8_t *code = read_code(session, target);
    if (code && target == function_start(session, pc))
        return CALLER_DIRECT;
    return code && is_linkage_stub(code) ? CALLER_POSSIBLE : CALLER_NONE;
}
