#include "agent/hooks/entry.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "agent/hooks/agent.h"
#include "agent/hooks/handlers.h"
#include "agent/runtime/loader.h"
#include "agent/runtime/settings.h"
#include "base/scope.h"

#define AS_ARGUMENT(n) a##n
#define AS_ARGUMENT_NONE 0

/* Where each entry point leads. */
static void *_Atomic reals[ROUTE_COUNT][HOOK_COUNT];

enum {
    RESOLVE_LEGACY_STREAM = 1,
    RESOLVE_PER_THREAD_STREAM = 2,
};

RARE void *hook_next(const struct hook *hook)
{
    /* A library opened with RTLD_LOCAL binds to us, while its driver is in no global scope. */
    void *real = loader_find(RTLD_NEXT, hook->symbol);
    return real ? real : driver_symbol(hook->symbol);
}

void *hook_wrap(const struct hook *hook, enum hook_route route, void *real)
{
    void *known = NULL;
    if (settings_say_disabled())
        return real;
    if (atomic_compare_exchange_strong(&reals[route][hook->id], &known, real) || known == real)
        return hook->entries[route];
    return real;
}

/* What the resolver that the program called gives for exactly this form. */
static void *resolve_form(const struct call *call, const struct hook *form)
{
    void *function = NULL;
    int status = 0;
    word arguments[] = {(word)form->name, (word)&function, (word)form->version,
                        form->per_thread ? RESOLVE_PER_THREAD_STREAM : RESOLVE_LEGACY_STREAM,
                        (word)&status};
    struct call question = {.hook = call->hook, .arguments = arguments, .real = call->real};
    return call_invoke(&question) == DRIVER_SUCCESS ? function : NULL;
}

/* A name has several ABIs, and a newer driver may have one that the table lacks. Comparing pointers
 * wraps only the forms that are known. */
static int handle_resolve(struct call *call)
{
    int result = call_invoke(call);
    const char *name = call_pointer(call, 0);
    void **function = call_pointer(call, 1);
    if (result != DRIVER_SUCCESS || !name || !function || !*function)
        return result;
    for (const struct hook *form = hooks; form < hooks + HOOK_COUNT; form++) {
        if (strcmp(form->name, name) == 0 && resolve_form(call, form) == *function) {
            *function = hook_wrap(form, ROUTE_RESOLVER, *function);
            break;
        }
    }
    return result;
}

typedef int handler(struct call *call);

static handler *const handlers[] = {handle_resolve,
#define HANDLER(kind, function) function,
                                    HOOK_KINDS(HANDLER)};

/* The other routes have their function before the program has the hook. */
RARE static void *link_hook(enum hook_id id)
{
    int saved_errno = errno;
    reals[ROUTE_LINKED][id] = hook_next(&hooks[id]);
    errno = saved_errno;
    return reals[ROUTE_LINKED][id];
}

/* A first call would otherwise take the loader's lock, which a library's constructor may hold while
 * it waits for the caller. */
RARE static void link_all_hooks(void)
{
    static atomic_bool linked;
    if (!agent_is_active() || atomic_exchange(&linked, true))
        return;
    for (enum hook_id id = 0; id < HOOK_COUNT; id++)
        if (!reals[ROUTE_LINKED][id])
            link_hook(id);
    dlerror();
}

/* Inlined, since each call frame around the driver's costs a launch about 35 ns. */
__attribute__((always_inline)) static inline int dispatch(enum hook_id id, enum hook_route route,
                                                          word *arguments)
{
    struct call call = {.hook = &hooks[id], .arguments = arguments, .real = reals[route][id]};
    if (route == ROUTE_LINKED && !call.real && !(call.real = link_hook(id)))
        return DRIVER_STUB_LIBRARY;
    if (!call_begin(&call, hooks[id].kind > HOOK_LAST_BEFORE_INIT))
        return call_invoke(&call);
    int result = call_end(&call, handlers[hooks[id].kind](&call));
    if (id == HOOK_ID_cuInit)
        link_all_hooks();
    return result;
}

#define ENTRY(function, symbol, route, arity)                                          \
    int function(EACH_##arity(AS_PARAMETER))                                           \
    {                                                                                  \
        return dispatch(HOOK_ID_##symbol, route, (word[]){EACH_##arity(AS_ARGUMENT)}); \
    }

#define HOOK(symbol, name, version, arity, ...)                                    \
    __attribute__((visibility("default"))) int symbol(EACH_##arity(AS_PARAMETER)); \
    ENTRY(symbol, symbol, ROUTE_LINKED, arity)                                     \
    static ENTRY(found_##symbol, symbol, ROUTE_DLSYM,                              \
                 arity) static ENTRY(resolved_##symbol, symbol, ROUTE_RESOLVER, arity)
#include "agent/hooks/table.h"

const struct hook hooks[HOOK_COUNT] = {
#define HOOK(symbol, name, version, arity, kind, stream, per_thread) \
    {#symbol,                                                        \
     #name,                                                          \
     version,                                                        \
     HOOK_ID_##symbol,                                               \
     arity,                                                          \
     HOOK_##kind,                                                    \
     stream,                                                         \
     per_thread,                                                     \
     {(void *)(symbol), (void *)found_##symbol, (void *)resolved_##symbol}},
#include "agent/hooks/table.h"
};
