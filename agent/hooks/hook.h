/* A hook, and one call on its way through it. Any thread. */
#pragma once

#include "agent/runtime/driver.h"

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
    uint16_t id;
    uint8_t arity;
    uint8_t kind; /* enum hook_kind */
    int8_t stream;
    bool per_thread;
    void *entries[ROUTE_COUNT];
};

/* Every hooked function takes only integers and pointers, which both supported ABIs pass a word
 * each, so one shape for each arity serves. */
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
#define AS_PARAMETER_NONE void

struct call {
    const struct hook *hook;
    word *arguments; /* a 32-bit one has rubbish in its upper half */
    void *real;
    struct thread *thread; /* NULL for the kinds that come before cuInit */
    int saved_errno;
};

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
