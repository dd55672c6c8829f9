#include "agent/runtime/loader.h"

#include <dlfcn.h>

#include "agent/runtime/worker.h"

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

UNINSTRUMENTED dlsym_function *loader_dlsym(void)
{
    static dlsym_function *cached;
    dlsym_function *real = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    if (!real) {
        real = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
        __atomic_store_n(&cached, real, __ATOMIC_RELAXED);
    }
    return real;
}

UNINSTRUMENTED void *loader_find(void *handle, const char *name)
{
    void *symbol = loader_dlsym()(handle, name);
    /* Keeps the call from becoming a jump, after which RTLD_NEXT would be our caller's. */
    __asm__ volatile("" ::: "memory");
    return symbol;
}
