/* PTX registers, through .nv_debug_info_reg_sass. For each function it has a name and a count, then
 * entries of: which word of the PTX register, its name, its place, the offset of the instruction
 * that defines it, and that of the last one to use it. */
#include <limits.h>

#include "base/scope.h"
#include "ctl/debugger/variables/registers.h"
#include "cubin/dwarf_input.h"

enum {
    WORD_SIZE = sizeof(uint32_t),
    COPY_LIMIT = 16,
    HALF_BITS = 16,
    STACK_REGISTER_SHIFT = 16,

    OPCODE_MASK = 0xfff,
    OPCODE_MOVE = 0x202,
    DESTINATION_BYTE = 2,
    MOVE_SOURCE_BYTE = 4,
    WIDEST_RESULT = 4, /* registers */
};

struct copies {
    size_t count;
    uint32_t places[COPY_LIMIT];
};

/* Whether the place holds its value already at the first instruction of its range. Mostly that
 * instruction is about to compute it. */
static bool is_ready_at(const struct cubin_function *function, uint64_t offset, uint32_t place)
{
    uint32_t class = place >> CLASS_SHIFT;
    if (!function->code || offset + INSTRUCTION_SIZE > function->size ||
        (class != CLASS_FULL && class != CLASS_HALF))
        return false;
    const uint8_t *code = function->code + offset;
    uint32_t number = (place & REGISTER_NUMBER_MASK) / (class == CLASS_HALF ? 2 : 1);
    uint32_t destination = code[DESTINATION_BYTE];
    struct cursor instruction = cursor_over(code, INSTRUCTION_SIZE);
    if ((cursor_u16(&instruction) & OPCODE_MASK) == OPCODE_MOVE)
        return destination != number || code[MOVE_SOURCE_BYTE] == number;
    return number - destination >= WIDEST_RESULT;
}

static void spell(uint64_t name, char text[sizeof name + 1])
{
    size_t length = 0;
    for (int shift = (sizeof name - 1) * CHAR_BIT; shift >= 0; shift -= CHAR_BIT) {
        if (name >> shift)
            text[length++] = (char)(name >> shift);
    }
    text[length] = '\0';
}

static bool find_copies(struct evaluation *evaluation, uint64_t name, size_t word,
                        struct copies *copies)
{
    struct cubin *cubin = evaluation->image->cubin;
    const struct cubin_section *section = cubin_section_named(cubin, ".nv_debug_info_reg_sass");
    const struct cubin_function *function = cubin_function_at(cubin, evaluation->pc);
    if (!function || !section || !section->bytes)
        return fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
    char wanted[sizeof name + 1];
    spell(name, wanted);
    uint64_t offset = evaluation->pc - function->address;
    copies->count = 0;
    for (struct cursor map = cursor_over(section->bytes, section->size); map.left;) {
        bool is_ours = strcmp(cursor_string(&map), function->symbol) == 0;
        for (uint32_t left = cursor_u32(&map); left && map.left; left--) {
            bool is_wanted = cursor_u32(&map) == word;
            is_wanted &= strcmp(cursor_string(&map), wanted) == 0;
            uint32_t place = cursor_u32(&map);
            uint32_t start = cursor_u32(&map);
            uint32_t end = cursor_u32(&map);
            if (is_ours && is_wanted && offset >= start && offset <= end &&
                (offset > start || is_ready_at(function, offset, place)) &&
                copies->count < COPY_LIMIT)
                copies->places[copies->count++] = place;
        }
    }
    return copies->count || fail(evaluation->error, ERROR_STATE, OPTIMIZED_OUT);
}

static bool is_spilled(uint32_t place)
{
    return place >> CLASS_SHIFT == CLASS_LOCAL || place >> CLASS_SHIFT == CLASS_STACK;
}

static bool spill_address(struct evaluation *evaluation, uint32_t place, uint32_t *address)
{
    *address = place & REGISTER_NUMBER_MASK;
    if (place >> CLASS_SHIFT == CLASS_LOCAL)
        return true;
    if (!register_read(evaluation, register_of(CLASS_FULL, *address >> STACK_REGISTER_SHIFT),
                       address))
        return false;
    *address += place & UINT16_MAX;
    return true;
}

/* The whole register that holds a place, and the bits that the place has in it. */
static uint32_t enclosing_register(uint32_t place, uint32_t *mask)
{
    uint32_t class = place >> CLASS_SHIFT;
    *mask = UINT32_MAX;
    if (class != CLASS_HALF && class != CLASS_UNIFORM_HALF)
        return place;
    *mask = (uint32_t)UINT16_MAX << (place % 2 * HALF_BITS);
    return register_of(class == CLASS_HALF ? CLASS_FULL : CLASS_UNIFORM_FULL,
                       (place & REGISTER_NUMBER_MASK) / 2);
}

static bool read_place(struct evaluation *evaluation, uint32_t place, uint32_t *value)
{
    uint32_t address;
    uint32_t mask;
    if (is_spilled(place))
        return spill_address(evaluation, place, &address) &&
               evaluation_read(evaluation, SPACE_LOCAL, address, value, sizeof *value);
    if (!register_read(evaluation, enclosing_register(place, &mask), value))
        return false;
    *value = (*value & mask) >> __builtin_ctz(mask);
    return true;
}

static bool write_place(struct evaluation *evaluation, uint32_t place, uint32_t value)
{
    uint32_t address;
    if (is_spilled(place))
        return spill_address(evaluation, place, &address) &&
               evaluation_write(evaluation, SPACE_LOCAL, address, &value, sizeof value);
    uint32_t mask;
    uint32_t whole = enclosing_register(place, &mask);
    uint32_t old;
    return register_read(evaluation, whole, &old) &&
           register_write(evaluation, whole, (old & ~mask) | (value << __builtin_ctz(mask) & mask));
}

/* Drops the copies that a callee has overwritten, and gives the value of the first one left. */
static bool read_word(struct evaluation *evaluation, uint64_t name, size_t word,
                      struct copies *copies, uint32_t *value)
{
    if (!find_copies(evaluation, name, word, copies))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < copies->count; i++) {
        uint32_t held;
        if (!read_place(evaluation, copies->places[i], &held))
            continue;
        if (kept == 0)
            *value = held;
        copies->places[kept++] = copies->places[i];
    }
    copies->count = kept;
    return kept > 0;
}

bool ptx_register_read(struct evaluation *evaluation, uint64_t name, void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += WORD_SIZE) {
        struct copies copies;
        uint32_t value = 0;
        if (!read_word(evaluation, name, done / WORD_SIZE, &copies, &value))
            return false;
        memcpy((char *)bytes + done, &value, MINIMUM(size - done, WORD_SIZE));
    }
    return true;
}

bool ptx_register_write(struct evaluation *evaluation, uint64_t name, const void *bytes,
                        size_t size)
{
    for (size_t done = 0; done < size; done += WORD_SIZE) {
        struct copies copies;
        uint32_t value = 0;
        if (!read_word(evaluation, name, done / WORD_SIZE, &copies, &value))
            return false;
        memcpy(&value, (const char *)bytes + done, MINIMUM(size - done, WORD_SIZE));
        for (size_t i = 0; i < copies.count; i++) {
            if (!write_place(evaluation, copies.places[i], value))
                return false;
        }
    }
    return true;
}
