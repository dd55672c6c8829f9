/* A frame of a GPU thread, as its variables are read from it. One thread at a time. */
#pragma once

#include <stddef.h>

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

enum variables_scope {
    VARIABLES_PARAMETERS,
    VARIABLES_LOCALS,
    VARIABLES_GLOBALS,
    /* Those of the outermost call, as launched. Without -G they are named arg0, arg1 and so on, in
     * expressions too, and their types come from the kernel's mangled name. */
    VARIABLES_KERNEL_ARGUMENTS,
};

/* Borrows the bytes of a relocated image, which must outlive it. Cheap. */
struct variables_image *variables_image_create(const void *bytes, size_t size, struct error *error);
void variables_image_destroy(struct variables_image *image); /* accepts NULL */
