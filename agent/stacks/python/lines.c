#include "agent/stacks/python/lines.h"

enum {
    NO_LINE_IN_10 = -128,
    INSTRUCTION_SIZE = 2,
    ENTRY_START = 0x80,
    VARINT_BITS = 6,
    VARINT_MORE = 1 << VARINT_BITS,
};

/* What an entry of 3.11's table holds. Those below FORM_SAME_LINE stay on the line too. */
enum form {
    FORM_SAME_LINE = 10,
    FORM_NO_COLUMNS = 13,
    FORM_LONG = 14,
    FORM_NO_LINE = 15,
};

/* Pairs of steps, in the bytecode and in the source, from where one line starts to the next. */
static int64_t line_in_9(struct cursor table, int64_t line, int64_t offset)
{
    while (table.left >= 2 && (offset -= cursor_u8(&table)) >= 0)
        line += (int8_t)cursor_u8(&table);
    return line;
}

/* Pairs of a range's length and the step to its line. */
static int64_t line_in_10(struct cursor table, int64_t line, int64_t offset)
{
    while (table.left >= 2) {
        offset -= cursor_u8(&table);
        int8_t step = (int8_t)cursor_u8(&table);
        line += step == NO_LINE_IN_10 ? 0 : step;
        if (offset < 0)
            return step == NO_LINE_IN_10 ? 0 : line;
    }
    return 0;
}

static int64_t read_signed(struct cursor *table)
{
    uint32_t value = 0;
    uint32_t byte = VARINT_MORE;
    for (unsigned shift = 0; byte & VARINT_MORE && shift < 32; shift += VARINT_BITS) {
        byte = cursor_u8(table);
        value |= (byte % VARINT_MORE) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set: then come the form, and the length less one. */
static int64_t line_from_11(struct cursor table, int64_t line, int64_t offset)
{
    while (table.left) {
        uint8_t first = cursor_u8(&table);
        if (!(first & ENTRY_START))
            continue;
        int form = first >> 3 & 0xf;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_signed(&table);
        else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;
        offset -= ((first & 7) + 1) * INSTRUCTION_SIZE;
        if (offset < 0)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_line(uint32_t minor, struct cursor table, uint32_t first_line, int64_t offset)
{
    if (offset < 0) /* it has not begun */
        return first_line;
    int64_t line = minor == 9    ? line_in_9(table, first_line, offset)
                   : minor == 10 ? line_in_10(table, first_line, offset)
                                 : line_from_11(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
