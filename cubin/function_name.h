/* A function as people type it, compared with mangled names. Private to cubin/. Any thread. */
#pragma once

#include "base/buffer.h"

/* Zeroed is empty. */
struct function_name {
    struct buffer typed;
    struct buffer name;       /* without spaces, return type and parameters */
    struct buffer parameters; /* without spaces; empty when none were typed */
    struct buffer needle;     /* every mangled name that matches holds this; may be empty */
    bool is_pattern;
};

/* False when out of memory. Needs function_name_deinit either way. */
bool function_name_init(struct function_name *wanted, const char *text, size_t length);
void function_name_deinit(struct function_name *wanted);

bool function_name_matches(const struct function_name *wanted, const char *mangled);
