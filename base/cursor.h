/* The one bounds-checked reader of little-endian binary input. A read past the end sets `failed`
 * and gives zeros from then on, so a parser checks once for each record. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.next = bytes, .left = size};
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const void *cursor_take(struct cursor *cursor, size_t size)
{
    if (cursor->failed || size > cursor->left) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *start = cursor->next;
    if (size)
        cursor->next += size;
    cursor->left -= size;
    return start;
}

static inline void cursor_read(struct cursor *cursor, void *out, size_t size)
{
    const void *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(out, bytes, size);
    else
        memset(out, 0, size);
}

/* A cursor over the next `size` bytes, which this one steps over. */
static inline struct cursor cursor_split(struct cursor *cursor, size_t size)
{
    const void *bytes = cursor_take(cursor, size);
    return cursor->failed ? (struct cursor){.failed = true} : cursor_over(bytes, size);
}

#define CURSOR_READER(bits)                                            \
    static inline uint##bits##_t cursor_u##bits(struct cursor *cursor) \
    {                                                                  \
        uint##bits##_t value;                                          \
        cursor_read(cursor, &value, sizeof value);                     \
        return value;                                                  \
    }

CURSOR_READER(8)
CURSOR_READER(16)
CURSOR_READER(32)
CURSOR_READER(64)
