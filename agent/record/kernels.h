/* What launches need to know about a function, asked of the driver once. Entries are never freed.
 * Any thread. */
#pragma once

#include "agent/record/threads.h"

struct kernel {
    record_offset name; /* mangled; 0 when the driver does not tell */
    uint32_t argument_bytes;
    bool ignored; /* by the watchdog */
    bool collective;
    atomic_bool launched; /* once, so that it is loaded */
    _Atomic uint64_t collective_launches;
};

/* For a CUfunction or a CUkernel that the thread has met, or NULL. Takes no lock. */
struct kernel *kernel_recall(const struct thread *thread, word handle);

/* Never NULL. The driver may load the function to answer, and wait for running work to do so. */
struct kernel *kernel_find(struct thread *thread, word handle);

/* After an unload, when a handle may come to mean another function. This is all that a launch's
 * hook remembers without checking it each time. */
void kernels_forget_handles(void);

bool kernel_is_ignored(const char *name);

/* Adds the counts of collectives. */
void kernels_describe(struct snapshot *snapshot);
