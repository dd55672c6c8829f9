/* The entry points, generated from the table. Every hooked function takes only integers and
 * pointers, which both supported ABIs pass a word each, so one shape for each arity serves. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#include "agent/gate/gate.h"
#include "agent/gate/quiet.h"
#include "agent/hooks/agent.h"
#include "agent/hooks/lookup.h"
#include "agent/hooks/routine.h"
#include "agent/record/sticky.h"
#include "agent/runtime/settings.h"
#include "base/scope.h"

#define EACH_0(F) F##_NONE
#define EACH_1(F) F(0)
#define EACH_2(F) EACH_1(F), F(1)
#define EACH_3(F) EACH_2(F), F(2)
#define EACH_4(F) EACH_3(F), F(3)
#define EACH_5(F) EACH_4(F), F(4)
#define EACH_6(F) EACH_5(F), F(5)
#define EACH_7(F) EACH_6(F), F(6)
#define EACH_8(F) EACH_7(F), F(7)
#define EACH_9(F) EACH_8(F), F(8)
#define EACH_10(F) EACH_9(F), F(9)
#define EACH_11(F) EACH_10(F), F(10)

#define AS_PARAMETER(n) word a##n
#define AS_ARGUMENT(n) a##n
#define AS_ELEMENT(n) a[n]
#define AS_PARAMETER_NONE void
#define AS_ARGUMENT_NONE 0
#define AS_ELEMENT_NONE

/* LAUNCH_DATA and LAUNCH_CODE each start a page, and ROUTINE_DATA a line, so that they need no
 * second one. The labels let scripts/gpu-bundle say when the code does. */
__asm__(".pushsection .data.launch, \"aw\"\n.p2align 12\n.popsection\n"
        ".pushsection .data.routine, \"aw\"\n.p2align 6\n.popsection\n"
        ".pushsection .text.launch, \"ax\"\n.p2align 12\nlaunch_code_start:\n"
        ".subsection 1\nlaunch_code_end:\n.popsection\n");

/* What a training step calls most, with the arity. */
#define COMMON_HOOKS(F) F(cuLaunchKernel, 11) F(cuLaunchKernelEx, 4) F(cuMemcpyDtoDAsync_v2, 4)

/* Where each entry point leads. CUDA's runtime and libraries come by the resolver. */
static void *_Atomic *real_of(enum hook_id id, enum hook_route route)
{
    _Static_assert(ROUTE_RESOLVER == ROUTE_COUNT - 1, "the other routes index `others`");
    LAUNCH_DATA static void *_Atomic resolved[HOOK_COUNT];
    static void *_Atomic others[HOOK_COUNT][ROUTE_RESOLVER];
    if (route != ROUTE_RESOLVER)
        return &others[id][route];
#define COMMON_REAL(symbol, arity)              \
    if (id == HOOK_ID_##symbol) {               \
        ROUTINE_DATA static void *_Atomic real; \
        return &real;                           \
    }
    COMMON_HOOKS(COMMON_REAL)
    return &resolved[id];
}

typedef int handler(struct call *call);

static handler *const handlers[] = {
#define HANDLER(kind, function) function,
    HOOK_KINDS(HANDLER)};

int hook_invoke(void *real, unsigned arity, const word *a)
{
#define CALL_WITH(n) ((int (*)(EACH_##n(AS_PARAMETER)))real)(EACH_##n(AS_ELEMENT))
#define INVOKE(n) \
    case n:       \
        return CALL_WITH(n)
    switch (arity) {
        INVOKE(0);
        INVOKE(1);
        INVOKE(2);
        INVOKE(3);
        INVOKE(4);
        INVOKE(5);
        INVOKE(6);
        INVOKE(7);
        INVOKE(8);
        INVOKE(9);
        INVOKE(10);
        INVOKE(11);
    default:
        return DRIVER_NOT_SUPPORTED;
    }
}

static int forward(struct call *call, bool waits)
{
    struct thread *thread = call->thread;
    if (thread && waits)
        quiet_await_end();
    else if (thread)
        quiet_enter_driver(thread);
    errno = call->saved_errno;
    int result = hook_invoke(call->real, call->hook->arity, call->arguments);
    call->saved_errno = errno;
    if (thread)
        quiet_leave_driver(thread);
    return result;
}

int call_forward(struct call *call)
{
    return forward(call, false);
}

int call_forward_observing(struct call *call)
{
    unsigned faults = gate_faults_delivered();
    int result = forward(call, true);
    /* These calls can be repeated, and the second answer comes from the context that failed. */
    if (result == DRIVER_SUCCESS && gate_fault_was_hidden(faults))
        result = forward(call, true);
    return result;
}

RARE void *hook_next(const struct hook *hook)
{
    /* A library opened with RTLD_LOCAL binds to us, while its driver is in no global scope. */
    void *real = lookup_real(RTLD_NEXT, hook->symbol);
    return real ? real : driver_symbol(hook->symbol);
}

void *hook_wrap(const struct hook *hook, enum hook_route route, void *real)
{
    void *known = NULL;
    if (settings_say_disabled())
        return real;
    enum hook_id id = (enum hook_id)(hook - hooks);
    if (atomic_compare_exchange_strong(real_of(id, route), &known, real) || known == real)
        return hook->entries[route];
    return real;
}

RARE static void report_failure(const char *name, int result)
{
    int saved_errno = errno;
    if (driver_is_sticky(result))
        sticky_report(name, result);
    errno = saved_errno;
}

int hook_leave(struct thread *thread, int result)
{
    const char *name = thread->call;
    result = gate_correct_result(result);
    thread_leave(thread);
    if (SELDOM(result != DRIVER_SUCCESS))
        report_failure(name, result);
    return result;
}

static int observe(struct call *call)
{
    const struct hook *hook = call->hook;
    handler *handle = handlers[hook->kind];
    if (hook->kind == HOOK_INIT || hook->kind == HOOK_RESOLVE)
        return handle(call);
    struct thread *thread = agent_is_active() ? thread_current() : NULL;
    if (!thread)
        return call_forward(call);
    call->thread = thread;
    thread_note(&thread->since, clock_now());
    thread_enter(thread, hook->name, hook->stream == NO_STREAM ? 0 : call_stream(call));
    /* A handler asks the driver things of its own. */
    quiet_await_end();
    int result = hook_leave(thread, handle(call));
    routine_resume(thread);
    return result;
}

BUSY_PATH static int dispatch(enum hook_id id, enum hook_route route, word *arguments)
{
    struct call call = {
        .hook = &hooks[id],
        .arguments = arguments,
        .real = atomic_load_explicit(real_of(id, route), memory_order_acquire),
        .saved_errno = errno,
    };
    if (!call.real) {
        call.real = hook_next(call.hook);
        if (!call.real)
            return DRIVER_STUB_LIBRARY;
        atomic_store(real_of(id, route), call.real);
    }
    if (thread_is_inside_agent())
        return call_forward(&call);
    inside_agent = true;
    int result = observe(&call);
    inside_agent = false;
    errno = call.saved_errno;
    return result;
}

RARE static int dispatch_declined(enum hook_id id, enum hook_route route, word *arguments)
{
    return dispatch(id, route, arguments);
}

static bool try_routine(enum hook_id id, enum hook_route route, word *arguments, int *result)
{
    struct call call = {
        .hook = &hooks[id],
        .arguments = arguments,
        .real = atomic_load_explicit(real_of(id, route), memory_order_acquire),
    };
    /* The other routes have their function before the program has the hook. */
    return !SELDOM(route == ROUTE_LINKED && !call.real) && routine_try(&call, result);
}

static bool make_way(enum hook_id id, word *arguments)
{
    return routine_make_way(&(struct call){.hook = &hooks[id], .arguments = arguments});
}

#define COMMON_ENTRY(symbol, arity) \
    LAUNCH_CODE static int resolved_##symbol(EACH_##arity(AS_PARAMETER));
COMMON_HOOKS(COMMON_ENTRY)

#define WORDS(arity) ((word[]){EACH_##arity(AS_ARGUMENT)})

/* Flattened, so that all which the table says about the function is settled when it is compiled.
 * Each way has its own words, so that the routine one's never go through memory. */
#define ENTRY(function, symbol, route, arity)                                \
    __attribute__((flatten)) int function(EACH_##arity(AS_PARAMETER))        \
    {                                                                        \
        int result;                                                          \
        if (!routine_suits(&hooks[HOOK_ID_##symbol]))                        \
            return dispatch(HOOK_ID_##symbol, route, WORDS(arity));          \
        do {                                                                 \
            if (try_routine(HOOK_ID_##symbol, route, WORDS(arity), &result)) \
                return result;                                               \
        } while (make_way(HOOK_ID_##symbol, WORDS(arity)));                  \
        return dispatch_declined(HOOK_ID_##symbol, route, WORDS(arity));     \
    }

#define HOOK(symbol, name, version, arity, ...)                                    \
    __attribute__((visibility("default"))) int symbol(EACH_##arity(AS_PARAMETER)); \
    ENTRY(symbol, symbol, ROUTE_LINKED, arity)                                     \
    static ENTRY(found_##symbol, symbol, ROUTE_DLSYM,                              \
                 arity) static ENTRY(resolved_##symbol, symbol, ROUTE_RESOLVER, arity)
#include "agent/hooks/table.h"

const struct hook hooks[HOOK_COUNT] = {
#define HOOK(symbol, name, version, arity, kind, stream, per_thread) \
    {#symbol,     #name,                                             \
     version,     arity,                                             \
     HOOK_##kind, stream,                                            \
     per_thread,  {(void *)(symbol), (void *)found_##symbol, (void *)resolved_##symbol}},
#include "agent/hooks/table.h"
};

int handle_init(struct call *call)
{
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        agent_start();
    return result;
}
