#include "agent/runtime/driver.h"

#include <dlfcn.h>

#include "agent/runtime/loader.h"
#include "agent/runtime/worker.h"

struct driver driver;

static int unsupported(void)
{
    return DRIVER_NOT_SUPPORTED;
}

void *driver_symbol(const char *name)
{
    /* The reference is kept, so that pointers into the driver outlive the program's dlclose. */
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = library ? loader_find(library, name) : NULL;
    if (!symbol)
        dlerror();
    return symbol;
}

static void *function_named(const char *name)
{
    void *function = driver_symbol(name);
    return function ? function : (void *)unsupported;
}

bool driver_load(struct error *error)
{
    if (!driver_symbol("cuCtxGetCurrent"))
        return fail(error, ERROR_UNAVAILABLE, "the CUDA driver is not " DRIVER_LIBRARY);
#define LOAD(member, symbol, parameters) driver.member = function_named(#symbol);
    DRIVER_FUNCTIONS(LOAD)
    return true;
}

int driver_relax(void)
{
    int mode = DRIVER_CAPTURE_RELAXED;
    driver.exchange_capture_mode(&mode);
    return mode;
}

void driver_restore_mode(int *mode)
{
    driver.exchange_capture_mode(mode);
}
