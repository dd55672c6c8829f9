#include "tests/standin/target/driver.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <string.h>

#include "base/scope.h"
#include "tests/standin/cuda_types.h"

#define TWIN_NAME(exported, symbol) #exported
#define ROW(name, suffix, version, twin, handler, stream) \
    {.position = (stream),                                \
     (version),                                           \
     #name,                                               \
     #name #suffix,                                       \
     IF_TWIN_##twin(TWIN_NAME, name##suffix)},

static const struct row {
    int position;
    int version;
    const char *name;
    const char *symbol;
    const char *twin;
} rows[] = {DRIVER_CALLS(ROW)};

static enum route route;
static bool per_thread;
static any_function *functions[COUNT_OF(rows)];

void driver_choose(enum route chosen, bool per_thread_streams)
{
    route = chosen;
    per_thread = per_thread_streams;
}

void *driver_symbol(const char *symbol)
{
    static void *_Atomic library;
    if (!library)
        library = dlopen("libcuda.so.1", RTLD_NOW);
    void *address = library ? dlsym(library, symbol) : NULL;
    if (!address)
        errx(EXIT_FAILURE, "%s", dlerror());
    return address;
}

static any_function *ask(any_function *resolver, const char *name, int version)
{
    any_function *function = NULL;
    call_with(resolver,
              (const uintptr_t[CALL_ARGUMENT_LIMIT]){
                  WORD(name), WORD(&function), (uintptr_t)MAXIMUM(version, CUDA_VERSION_SERVED),
                  per_thread ? RESOLVE_PER_THREAD : 0});
    return function;
}

static any_function *resolve(const struct row *row)
{
    const char *symbol = per_thread && row->twin ? row->twin : row->symbol;
    if (driver_linked(symbol))
        return driver_linked(symbol);
    if (route == ROUTE_DLSYM)
        return driver_symbol(symbol);
    if (route == ROUTE_FIRST_RESOLVER)
        return ask(driver_symbol("cuGetProcAddress"), row->name, row->version);
    /* As the CUDA runtime does, down to the empty name. */
    any_function *resolver = ask(driver_symbol("cuGetProcAddress_v2"), "cuGetProcAddress", 0);
    return ask(resolver, "", 0) ? NULL : ask(resolver, row->name, row->version);
}

static const struct row *newest(const char *name)
{
    for (size_t index = COUNT_OF(rows); index-- > 0;)
        if (strcmp(rows[index].version > CUDA_VERSION_SERVED ? rows[index].symbol
                                                             : rows[index].name,
                   name) == 0)
            return &rows[index];
    errx(EXIT_FAILURE, "the stand-in has no %s", name);
}

int driver_stream_position(const char *name)
{
    return newest(name)->position;
}

int driver_call(const char *name, const uintptr_t arguments[CALL_ARGUMENT_LIMIT])
{
    const struct row *row = newest(name);
    any_function *function = __atomic_load_n(&functions[row - rows], __ATOMIC_ACQUIRE);
    if (!function && !(function = resolve(row)))
        errx(EXIT_FAILURE, "cannot resolve %s", name);
    __atomic_store_n(&functions[row - rows], function, __ATOMIC_RELEASE);
    errno = EDOM;
    int status = call_with(function, arguments);
    if (errno != EDOM)
        err(EXIT_FAILURE, "%s changed errno", name);
    return status;
}
