/* DWARF's encodings, on top of a cursor. One thread at a time. */
#pragma once

#include "base/cursor.h"

enum {
    LEB_BITS = 7,
    LEB_VALUE = 0x7f,
    LEB_SIGN = 0x40,
    LEB_MORE = 0x80,
    LEB_WIDTH = 64,
};

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = cursor_u8(cursor);
        if (shift < LEB_WIDTH) {
            value |= (uint64_t)(byte & LEB_VALUE) << shift;
            shift += LEB_BITS;
        }
    } while (byte & LEB_MORE);
    if (is_signed && (byte & LEB_SIGN) && shift < LEB_WIDTH)
        value |= UINT64_MAX << shift;
    return value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb(cursor, false);
}

/* In two's complement, so that adding it wraps around instead of overflowing. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
    return cursor_leb(cursor, true);
}

/* Empty when the cursor fails. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    const char *text = cursor_take(cursor, length + 1);
    return text ? text : "";
}
