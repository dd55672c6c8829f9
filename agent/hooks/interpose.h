/* For the files that stand in for functions of the C library. Any thread. */
#pragma once

#include <dlfcn.h>

#include "agent/runtime/loader.h"
#include "agent/runtime/worker.h"

/* The hooks have names of their own, since the headers rename some of these and attach promises to
 * their arguments. */
#define DECLARE_HOOK(name)                                                             \
    __attribute__((visibility("default"))) __typeof__(name) hook_##name __asm__(#name) \
        __attribute__((used));
#define DECLARE(name) DECLARE_HOOK(name) static void *next_##name;

#define NEXT(name) ((__typeof__(&(name)))find_next(&next_##name, #name))

/* For when the agent is loaded, since the first call may come from a signal handler. */
#define FIND(name) (void)NEXT(name);

UNINSTRUMENTED static inline void *find_next(void **cached, const char *name)
{
    void *next = __atomic_load_n(cached, __ATOMIC_RELAXED);
    if (!next) {
        next = loader_find(RTLD_NEXT, name);
        __atomic_store_n(cached, next, __ATOMIC_RELAXED);
    }
    return next;
}
