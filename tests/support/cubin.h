/* What the tests do with cubins, and the product never does. Any thread. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "cubin/cubin.h"

struct cubin_layout {
    uint64_t base; /* not 0: code, global data and constants follow one another from here */
    /* Asked about each function that has a section of its own; false leaves it at address 0, as
     * lazy loading does, and moves nothing else. NULL loads all. */
    bool (*is_loaded)(const char *symbol, void *context);
    void *context;
};

/* Makes what the debugger API would hand out once a file is loaded.
 * Appends to the empty `image` a copy in which sections, symbols and debug information have their
 * addresses. Instructions are left as they are. */
bool cubin_lay_out(const void *bytes, size_t size, const struct cubin_layout *layout,
                   struct buffer *image, struct error *error);

/* By symbol, else by mangled name; or NULL. */
const struct cubin_function *cubin_function_named(struct cubin *cubin, const char *name);
