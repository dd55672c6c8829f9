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

#include "base/dim3.h"
#include "base/error.h"

enum {
    VARIABLES_TEXT_LIMIT = 4096,   /* bytes in an expression */
    VARIABLES_MEMBER_LIMIT = 200,  /* members or elements shown, in all, for one variable */
    VARIABLES_CHILD_LIMIT = 10000, /* children in one call of variables_children */
};

/* The debug information of one image. */
struct variables_image;

/* One real call on the thread's stack. */
struct variables_call {
    uint64_t pc;                   /* for a caller, the return address */
    struct variables_image *image; /* NULL when unknown */
};

/* Registers are those of the innermost call: R4, UR4, P0 or UP0. */
struct variables_target {
    void *context;
    bool (*read)(void *context, const char *space, uint64_t address, void *bytes, size_t size,
                 struct error *error);
    bool (*write)(void *context, const char *space, uint64_t address, const void *bytes,
                  size_t size, struct error *error);
    bool (*read_register)(void *context, const char *name, uint32_t *value, struct error *error);
    bool (*write_register)(void *context, const char *name, uint32_t value, struct error *error);
};

struct variables_frame {
    struct variables_target target;
    const struct variables_call *calls; /* the whole backtrace, innermost first */
    size_t call_count;                  /* at least 1 */
    size_t call;                        /* the one that holds this frame */
    size_t inline_level; /* its index among cubin_frames_at's frames there: 0 is the innermost */
    struct dim3 thread;
    struct dim3 block;
    struct dim3 block_size;
    struct dim3 grid_size;
};

/* Zeroed gives natural values with no `members`. */
struct variables_style {
    char format;    /* 0, or 'x', 'd', 'u', 'o' or 't' (binary) */
    uint32_t depth; /* levels of `members`; pointers are not followed */
};

/* Borrows the bytes of a relocated image, which must outlive it. Cheap. */
struct variables_image *variables_image_create(const void *bytes, size_t size, struct error *error);
void variables_image_destroy(struct variables_image *image); /* accepts NULL */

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

enum variables_scope {
    VARIABLES_PARAMETERS,
    VARIABLES_LOCALS,
    VARIABLES_GLOBALS,
    /* Those of the outermost call, as launched. Without -G they are named arg0, arg1 and so on, in
     * expressions too, and their types come from the kernel's mangled name. */
    VARIABLES_KERNEL_ARGUMENTS,
};

/* An array of variables. Parameters and locals are ERROR_NOT_FOUND without -G. */
json_object *variables_list(const struct variables_frame *frame, enum variables_scope scope,
                            struct variables_style style, struct error *error);
