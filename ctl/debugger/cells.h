/* Raw memory as values of one machine type, such as x32 or f16, and back. Any thread. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

enum cell_style {
    CELL_HEXADECIMAL,
    CELL_UNSIGNED,
    CELL_SIGNED,
    CELL_OCTAL,
    CELL_BINARY,
    CELL_FLOAT,
    CELL_BRAIN_FLOAT,
    CELL_CHARACTER,
    CELL_STRING, /* one value: the bytes up to a NUL */
};

struct cell_type {
    enum cell_style style;
    uint32_t size;
};

/* "x32", "bf16", "string", or a C name such as "float". */
bool cell_type_parse(const char *name, struct cell_type *type, struct error *error);

/* Appends one string for each whole value in `bytes` to the array `values`. */
void cells_format(struct cell_type type, const struct buffer *bytes, json_object *values);

/* Appends the bytes of one value. Integers are decimal, or hexadecimal after 0x, in every style. */
bool cell_parse(struct cell_type type, const char *text, struct buffer *bytes, struct error *error);
