#include "cubin/libelf.h"

#include <dlfcn.h>
#include <pthread.h>

static const char LIBRARY[] = "libelf.so.1";

static struct libelf functions;
static struct error failure;

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        error_set(&failure, ERROR_UNAVAILABLE, "%s", dlerror());
    return function;
}

static void load(void)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        error_set(&failure, ERROR_UNAVAILABLE, "%s", dlerror());
        return;
    }
#define FIND(name) functions.name = find(library, #name);
    LIBELF_FUNCTIONS(FIND)
#undef FIND
    if (failure.code == ERROR_NONE && functions.elf_version(EV_CURRENT) == EV_NONE)
        error_set(&failure, ERROR_UNAVAILABLE, "%s is too old", LIBRARY);
}

const struct libelf *libelf_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure.code == ERROR_NONE)
        return &functions;
    error_set(error, failure.code, "reading GPU code needs libelf (the package libelf1): %s",
              failure.message);
    return NULL;
}
