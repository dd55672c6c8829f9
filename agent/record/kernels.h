/* What launches need to know about a function, asked of the driver once. Entries are never freed.
 * Any thread. */
#pragma once

#include "agent/record/threads.h"

struct kernel {
    struct kernel *next;
    const char *name; /* mangled; NULL when the driver does not tell */
    uint32_t weight;
    bool ignored; /* by the watchdog */
    bool collective;
    _Atomic uint64_t collective_launches;
};

/* For a CUfunction or a CUkernel. Never NULL. */
struct kernel *kernel_find(struct thread *thread, word handle);

/* Makes the thread forget what may have been unloaded. That is enough until the era ends. */
void kernels_refresh(struct thread *thread);

/* What the thread remembers of an earlier kernel_find, or NULL. Calls nothing. */
const struct cached_kernel *kernel_cached(struct thread *thread, word handle);

/* After an unload, when a handle may come to mean another function. */
void kernels_forget_handles(void);

bool kernel_is_ignored(const char *name);

static inline void kernel_count_collective(struct kernel *kernel, uint64_t launches)
{
    kernel->collective_launches += launches;
}

/* Adds the counts of collectives. */
void kernels_describe(struct snapshot *snapshot);
