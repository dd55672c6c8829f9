/* The program's green contexts. Each is a part of its GPU's primary context, with a context handle
 * of its own, which its streams report. Any thread. */
#pragma once

#include "agent/runtime/driver.h"

struct green {
    word handle;  /* CUgreenCtx; 0 when none is known */
    word context; /* its CUcontext */
    word primary;
    int device;
};

void green_add(struct green green);
struct green green_with_handle(word handle);
struct green green_with_context(word context);

/* Those that end with `context`: a green context's own, or a primary one. */
void green_forget(word context);

/* The primary context for a green one, and any other itself. */
word green_parent(word context);
