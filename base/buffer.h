/* A growable run of bytes or text, always followed by a NUL that `size` does not count. A zeroed
 * buffer is empty. Running out of memory sets `failed` and later appends do nothing, so a writer
 * checks once, at the end. One thread at a time. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

/* In a function that ends with `format, ...`: the text, which the caller frees, or NULL. */
#define FORMATTED(format)                                 \
    ({                                                    \
        char *text_;                                      \
        va_list values_;                                  \
        va_start(values_, format);                        \
        int length_ = vasprintf(&text_, format, values_); \
        va_end(values_);                                  \
        length_ < 0 ? NULL : text_;                       \
    })

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_deinit(struct buffer *buffer);

/* Appends `size` uninitialized bytes and returns them, or NULL. */
void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

/* Never NULL; valid until the next change. */
const char *buffer_text(const struct buffer *buffer);
