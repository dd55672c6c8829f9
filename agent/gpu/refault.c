#include "agent/gpu/refault.h"

#include <stdatomic.h>

#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/scope.h"

#define PATIENCE (10 * SECOND)

enum {
    UNFINISHED = -1
};

static const char program[] = ".version 6.0\n"
                              ".target sm_50\n"
                              ".address_size 64\n"
                              ".visible .entry warpspy_load(.param .u64 address)\n"
                              "{\n"
                              ".reg .b64 a;\n"
                              ".reg .b32 v;\n"
                              "ld.param.u64 a, [address];\n"
                              "ld.volatile.global.u32 v, [a];\n"
                              "st.volatile.global.u32 [a], v;\n"
                              "ret;\n"
                              "}\n"
                              ".visible .entry warpspy_trap(.param .u64 address)\n"
                              "{\n"
                              "trap;\n"
                              "}\n";

static struct {
    _Atomic word context;
    atomic_int wanted;
    atomic_int result;
} attempt;

static int provoke(word context, int wanted)
{
    bool by_load = wanted == DRIVER_ILLEGAL_ADDRESS || wanted == DRIVER_MISALIGNED_ADDRESS;
    uint64_t address = wanted == DRIVER_MISALIGNED_ADDRESS;
    void *arguments[] = {&address};
    word module = 0;
    word function = 0;
    word stream = 0;
    DRIVER_RELAXED;
    int result = driver.context_set(context);
    if (result == DRIVER_SUCCESS)
        result = driver.module_load(&module, program);
    if (result == DRIVER_SUCCESS)
        result =
            driver.module_function(&function, module, by_load ? "warpspy_load" : "warpspy_trap");
    if (result == DRIVER_SUCCESS)
        result = driver.stream_create(&stream, DRIVER_STREAM_NON_BLOCKING);
    if (result == DRIVER_SUCCESS)
        result = driver.launch(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
    return result == DRIVER_SUCCESS ? driver.stream_synchronize(stream) : result;
}

static void run(void *unused)
{
    (void)unused;
    attempt.result = provoke(attempt.context, attempt.wanted);
}

/* On a thread of its own, because loading a module can wait for the program's kernels. */
bool refault(word context, int result)
{
    attempt.context = context;
    attempt.wanted = result;
    attempt.result = UNFINISHED;
    if (!context || !worker_start("warpspy-fault", run, NULL, NULL))
        return false;
    for (int64_t deadline = clock_now() + PATIENCE;
         attempt.result == UNFINISHED && clock_now() < deadline;)
        clock_sleep(MILLISECOND);
    return driver_is_sticky(attempt.result);
}
