/* C++ names as people read them, through the C++ runtime, which is loaded on first use. Any
 * thread. */
#pragma once

#include "base/buffer.h"

enum demangle_form {
    DEMANGLE_FULL,  /* void ns::scale<float>(float*, int) */
    DEMANGLE_SHORT, /* ns::scale<float> */
    DEMANGLE_BARE,  /* ns::scale */
};

enum {
    DEMANGLE_NAME_LIMIT = 16384 /* a longer name is left as it is */
};

/* The caller frees the result, which is NULL only when out of memory. "$kernel$callee" gives the
 * callee. A name that is not mangled, or cannot be demangled, comes back as it is. */
char *demangle(const char *name, enum demangle_form form);

/* The same, appended to `text`. */
void demangle_append(struct buffer *text, const char *name, enum demangle_form form);

/* Appends the type of a function's parameter, such as "float const*"; false when the name does not
 * tell, or the function has fewer. */
bool demangle_parameter(struct buffer *text, const char *name, size_t index);
