/* The table of hooks, and one call on its way through them. Any thread. */
#pragma once

#include "agent/runtime/driver.h"

/* What the agent does around a call: X(kind, the function that does it). */
#define HOOK_KINDS(X)                              \
    X(INIT, handle_init)                           \
    X(RESOLVE, handle_resolve)                     \
    X(LAUNCH, handle_launch)                       \
    X(LAUNCH_CONFIGURED, handle_launch_configured) \
    X(LAUNCH_LIST, handle_launch_list)             \
    X(LAUNCH_OLD, handle_launch_old)               \
    X(LAUNCH_GRAPH, handle_launch_graph)           \
    X(ENQUEUE, handle_enqueue)                     \
    X(COPY, handle_copy)                           \
    X(UPLOAD, handle_upload)                       \
    X(RECORD_EVENT, handle_record_event)           \
    X(WAIT_EVENT, handle_wait_event)               \
    X(WAIT_32, handle_wait_32)                     \
    X(WAIT_64, handle_wait_64)                     \
    X(WAIT_BATCH, handle_wait_batch)               \
    X(WAIT_SEMAPHORE, handle_wait_semaphore)       \
    X(HOST_FUNCTION, handle_host_function)         \
    X(STREAM_DONE, handle_stream_done)             \
    X(CONTEXT_DONE, handle_context_done)           \
    X(EVENT_DONE, handle_event_done)               \
    X(ALLOCATE, handle_allocate)                   \
    X(ALLOCATE_PITCHED, handle_allocate_pitched)   \
    X(MAP, handle_map)                             \
    X(FREE, handle_free)                           \
    X(DESTROY_STREAM, handle_destroy_stream)       \
    X(BEGIN_CAPTURE, handle_begin_capture)         \
    X(END_CAPTURE, handle_end_capture)             \
    X(INSTANTIATE, handle_instantiate)             \
    X(DESTROY_GRAPH, handle_destroy_graph)         \
    X(LOAD, handle_load)                           \
    X(UNLOAD, handle_unload)                       \
    X(SWITCH_CONTEXT, handle_switch_context)       \
    X(CREATE_CONTEXT, handle_create_context)       \
    X(DESTROY_CONTEXT, handle_destroy_context)     \
    X(RETAIN_PRIMARY, handle_retain_primary)       \
    X(RELEASE_PRIMARY, handle_release_primary)     \
    X(RESET_PRIMARY, handle_reset_primary)

enum hook_kind {
#define HOOK_KIND_VALUE(kind, handler) HOOK_##kind,
    HOOK_KINDS(HOOK_KIND_VALUE)
};

enum hook_id {
#define HOOK(symbol, ...) HOOK_ID_##symbol,
#include "agent/hooks/table.h"
    HOOK_COUNT
};

/* How the program came by a hook. Each way has its own entry point and its own real function, so
 * that another interposer, which is linked after us and looks the driver up, does not loop. */
enum hook_route {
    ROUTE_LINKED,
    ROUTE_DLSYM,
    ROUTE_RESOLVER,
    ROUTE_COUNT,
};

enum {
    NO_STREAM = -1
};

struct hook {
    const char *symbol;
    const char *name;
    int version;
    uint8_t arity;
    uint8_t kind;
    int8_t stream;
    bool per_thread;
    void *entries[ROUTE_COUNT];
};

extern const struct hook hooks[HOOK_COUNT];

/* The entry point that forwards to `real`; or `real` itself, when this route already leads to
 * another function, or the agent is disabled. */
void *hook_wrap(const struct hook *hook, enum hook_route route, void *real);

/* What a hook would forward to if the program were linked to it, or NULL. */
void *hook_next(const struct hook *hook);

/* Calls `real` with that many words of `a`. */
int hook_invoke(void *real, unsigned arity, const word *a);

struct call {
    const struct hook *hook;
    word *arguments; /* a 32-bit one has rubbish in its upper half */
    void *real;
    struct thread *thread; /* NULL for INIT and RESOLVE */
    int saved_errno;
};

/* Makes the call that the program asked for. */
int call_forward(struct call *call);

/* The same for a call whose success tells the program that GPU work went well. */
int call_forward_observing(struct call *call);

/* Ends the thread's call. Returns the result that the program is to see. */
int hook_leave(struct thread *thread, int result);

/* The stream that `handle` means in this call: never 0. */
static inline word call_stream_named(const struct call *call, word handle)
{
    if (handle)
        return handle;
    return call->hook->per_thread ? DRIVER_STREAM_PER_THREAD : DRIVER_STREAM_LEGACY;
}

static inline word call_stream(const struct call *call)
{
    int8_t index = call->hook->stream;
    return call_stream_named(call, index == NO_STREAM ? 0 : call->arguments[index]);
}

static inline void *call_pointer(const struct call *call, size_t index)
{
    return (void *)call->arguments[index]; // NOLINT(performance-no-int-to-ptr)
}

/* What a successful call wrote through its first argument. */
static inline word call_output(const struct call *call)
{
    return *(const word *)call_pointer(call, 0);
}

#define HOOK_KIND_HANDLER(kind, handler) int handler(struct call *call);
HOOK_KINDS(HOOK_KIND_HANDLER)
