/* A GPU thread's variables, and C expressions over them. Registers, built-in variables and kernel
 * arguments need no debug information; names need -G. One thread at a time.
 *
 * A variable is a JSON object, which the caller owns:
 *
 *     name, type    as in the source
 *     value         text; for a struct or an array, a summary such as "{x = 1, y = 2}"
 *     error         instead of `value`, such as "optimized out"
 *     expression    text that evaluates to the same, for expanding it or assigning to it
 *     children      how many members or elements it has; a pointer to data has one
 *     members       the first children, as variables, down to the depth asked for
 *     space, address, size    where it lies, when in memory
 *     target_space, target    where a pointer points
 *
 * Spaces and registers are named as in the protocol. */
#pragma once

#include <json-c/json.h>

#include "ctl/debugger/variables/frame.h"

/* Zeroed gives natural values with no `members`. */
struct variables_style {
    char format;    /* 0, or 'x', 'd', 'u', 'o' or 't' (binary) */
    uint32_t depth; /* levels of `members`; pointers are not followed */
};

/* A variable. Malformed text is ERROR_USAGE and an unknown name ERROR_NOT_FOUND. A value that is
 * optimized out or cannot be read is a variable with `error`, unless the expression needs it. */
json_object *variables_evaluate(const struct variables_frame *frame, const char *expression,
                                struct variables_style style, struct error *error);

/* An array of at most `count` children of the expression's value, from number `first` on. */
json_object *variables_children(const struct variables_frame *frame, const char *expression,
                                size_t first, size_t count, struct variables_style style,
                                struct error *error);

/* Stores the value of the expression `value`, converted as C would, and gives the variable as it
 * then reads. */
json_object *variables_assign(const struct variables_frame *frame, const char *variable,
                              const char *value, struct error *error);

/* The "=" in text such as "a[i == 2] = 5", or NULL. */
const char *variables_find_assignment(const char *text);

/* An array of variables. Parameters and locals are ERROR_NOT_FOUND without -G. */
json_object *variables_list(const struct variables_frame *frame, enum variables_scope scope,
                            struct variables_style style, struct error *error);
