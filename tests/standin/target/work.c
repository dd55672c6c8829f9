/* Commands that queue work and wait for it. */
#include <err.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/scope.h"
#include "tests/standin/target/script.h"

enum {
    ARGUMENT_LIMIT = 32768
};

static size_t releases;

uint32_t *scene_gate(void)
{
    return scene.gates + __atomic_load_n(&releases, __ATOMIC_ACQUIRE);
}

uintptr_t scene_stream(uint64_t number)
{
    if (number >= STREAM_LIMIT)
        errx(EXIT_FAILURE, "too many streams");
    if (number > 0 && !scene.streams[number])
        CU(cuStreamCreate, WORD(&scene.streams[number]), STREAM_NON_BLOCKING);
    return WORD(scene.streams[number]);
}

uintptr_t script_stream(const struct request *request)
{
    return scene_stream(script_number(request, "stream", 0));
}

static uintptr_t event_of(const struct request *request)
{
    void **event = &scene.events[script_number(request, "event", 0) % EVENT_LIMIT];
    if (!*event)
        CU(cuEventCreate, WORD(event), script_option(request, "untimed") ? EVENT_NO_TIMING : 0);
    return WORD(*event);
}

static struct dim3 size_of(const struct request *request, const char *name, const char *fallback)
{
    struct dim3 size;
    if (!parse_index(script_option(request, name) ?: fallback, &size, NULL))
        errx(EXIT_FAILURE, "bad %s", name);
    return (struct dim3){size.x, MAXIMUM(size.y, 1), MAXIMUM(size.z, 1)};
}

static void describe_behavior(const struct request *request)
{
    struct standin_behavior behavior = {
        .gate = script_option(request, "hold") ? scene_gate() : NULL,
        .duration = (int64_t)script_number(request, "ms", 0) * MILLISECOND,
        .last_warp_only = script_option(request, "straggler"),
        .offset = (uint32_t)script_number(request, "at", 0),
        .fault = script_choice(script_option(request, "fault") ?: "none",
                               "none|load|store|misaligned|assert|trap|stack")};
    LEVER(standin_behave)(&behavior);
}

static int launch_function(const struct request *request, uintptr_t function, uintptr_t arguments)
{
    static const struct launch_attribute programmatic = {LAUNCH_ATTRIBUTE_PROGRAMMATIC, {1}};
    struct dim3 grid = size_of(request, "grid", "1");
    struct dim3 block = size_of(request, "block", "32");
    uint32_t shared = (uint32_t)script_number(request, "shared", 0);
    uintptr_t stream = script_stream(request);
    describe_behavior(request);
    if (script_option(request, "extended") || script_option(request, "programmatic")) {
        struct launch_configuration configuration = {
            grid,           block,         shared,
            (void *)stream, &programmatic, !!script_option(request, "programmatic")};
        return CU(cuLaunchKernelEx, WORD(&configuration), function, arguments);
    }
    return driver_call(
        script_option(request, "cooperative") ? "cuLaunchCooperativeKernel" : "cuLaunchKernel",
        (const uintptr_t[CALL_ARGUMENT_LIMIT]){function, grid.x, grid.y, grid.z, block.x, block.y,
                                               block.z, shared, stream, arguments});
}

static int launch(struct request *request)
{
    void *function;
    int status =
        driver_call(scene.is_library ? "cuLibraryGetKernel" : "cuModuleGetFunction",
                    (const uintptr_t[CALL_ARGUMENT_LIMIT]){WORD(&function), WORD(scene.module),
                                                           WORD(script_word(request, 1))});
    static __thread uint8_t bytes[ARGUMENT_LIMIT];
    memcpy(bytes, &scene.data, sizeof scene.data);
    script_hex(script_option(request, "arguments") ?: "", bytes + sizeof scene.data,
               sizeof bytes - sizeof scene.data);
    void *arguments[] = {bytes};
    return status ?: launch_function(request, WORD(function), WORD(arguments));
}

static int release(struct request *request)
{
    (void)request;
    __atomic_store_n(scene.gates + __atomic_fetch_add(&releases, 1, __ATOMIC_ACQ_REL), 1,
                     __ATOMIC_RELEASE);
    return 0;
}

static int signal_from_stream(struct request *request)
{
    uint32_t *gate = scene.gates + __atomic_fetch_add(&releases, 1, __ATOMIC_ACQ_REL);
    return CU(cuStreamWriteValue32, script_stream(request), WORD(gate), 1);
}

/* For the calls that the stand-in queues without looking at their other arguments. */
static int enqueue(struct request *request)
{
    uintptr_t arguments[CALL_ARGUMENT_LIMIT] = {WORD(scene.data)};
    for (size_t index = 1; index < CALL_ARGUMENT_LIMIT; index++)
        arguments[index] = !script_option(request, "empty");
    int position = driver_stream_position(script_word(request, 1));
    if (position > 0)
        arguments[position - 1] = script_stream(request);
    return driver_call(script_word(request, 1), arguments);
}

static int record(struct request *request)
{
    request->answer = event_of(request);
    if (script_option(request, "whole"))
        return CU(cuCtxRecordEvent, WORD(scene.context), event_of(request));
    if (script_option(request, "green"))
        return CU(cuGreenCtxRecordEvent, WORD(scene.green), event_of(request));
    return CU(cuEventRecord, event_of(request), script_stream(request));
}

static int wait_event(struct request *request)
{
    if (script_option(request, "whole"))
        return CU(cuCtxWaitEvent, WORD(scene.context), event_of(request));
    if (script_option(request, "green"))
        return CU(cuGreenCtxWaitEvent, WORD(scene.green), event_of(request));
    return CU(cuStreamWaitEvent, script_stream(request), event_of(request));
}

static int wait_value(struct request *request)
{
    struct batch_operation wait = {BATCH_WAIT_32, scene_gate(), 1, WAIT_EQUAL, {0}};
    request->answer = WORD(wait.address);
    if (script_option(request, "satisfied"))
        return CU(cuStreamWaitValue32, script_stream(request), WORD(wait.address), 0,
                  WAIT_AT_LEAST);
    if (script_option(request, "batch"))
        return CU(cuStreamBatchMemOp, script_stream(request), 1, WORD(&wait));
    return CU(cuStreamWaitValue32, script_stream(request), WORD(wait.address), 1, WAIT_EQUAL);
}

static _Atomic uint64_t host_calls;

static void host_function(void *gate)
{
    while (gate && !__atomic_load_n((uint32_t *)gate, __ATOMIC_ACQUIRE))
        clock_sleep(MILLISECOND);
    host_calls++;
}

static void host_callback(void *stream, int status, void *gate)
{
    (void)stream;
    if (status == 0)
        host_function(gate);
}

static int host(struct request *request)
{
    uintptr_t gate = script_option(request, "hold") ? WORD(scene_gate()) : 0;
    if (script_option(request, "callback"))
        return CU(cuStreamAddCallback, script_stream(request), WORD(host_callback), gate);
    if (script_option(request, "spinning"))
        return CU(cuLaunchHostFunc_v2, script_stream(request), WORD(host_function), gate,
                  HOST_TASK_SPINS);
    return CU(cuLaunchHostFunc, script_stream(request), WORD(host_function), gate);
}

static int count_host_calls(struct request *request)
{
    request->answer = host_calls;
    return 0;
}

static int begin_capture(struct request *request)
{
    if (script_option(request, "graphics"))
        return CU(cuStreamBeginCaptureToCig, script_stream(request));
    return CU(cuStreamBeginCapture, script_stream(request),
              script_choice(script_option(request, "mode") ?: "global", "global|thread|relaxed"));
}

static int end_capture(struct request *request)
{
    if (script_option(request, "graphics"))
        return CU(cuStreamEndCaptureToCig, script_stream(request));
    void *graph;
    return CU(cuStreamEndCapture, script_stream(request), WORD(&graph))
               ?: CU(cuGraphGetNodes, WORD(graph), 0, WORD(&request->answer))
                      ?: CU(cuGraphInstantiateWithFlags, WORD(&scene.graph), WORD(graph));
}

static int launch_graph(struct request *request)
{
    return CU(cuGraphLaunch, WORD(scene.graph), script_stream(request));
}

static int synchronize(struct request *request)
{
    if (script_option(request, "event"))
        return CU(cuEventSynchronize, event_of(request));
    if (script_option(request, "stream"))
        return CU(cuStreamSynchronize, script_stream(request));
    return CU(cuCtxSynchronize, WORD(scene.context));
}

static int query(struct request *request)
{
    return CU(cuStreamQuery, script_stream(request));
}

static int stream(struct request *request)
{
    uint64_t number = strtoull(script_word(request, 1), NULL, 0);
    if (number > 0 && number < STREAM_LIMIT && !scene.streams[number]) {
        if (script_option(request, "blocking"))
            CU(cuStreamCreate, WORD(&scene.streams[number]), 0);
        else if (script_option(request, "per-thread"))
            scene.streams[number] = (void *)STREAM_PER_THREAD;
    }
    request->answer = scene_stream(number);
    if (!script_option(request, "destroy"))
        return 0;
    return CU(cuStreamDestroy, WORD(TAKE(scene.streams[number])));
}

static int green(struct request *request)
{
    if (script_option(request, "destroy"))
        return CU(cuGreenCtxDestroy, WORD(scene.green));
    void **made = &scene.streams[script_number(request, "stream", 1) % STREAM_LIMIT];
    return CU(cuGreenCtxCreate, WORD(&scene.green), 0, scene.device)
               ?: CU(cuGreenCtxStreamCreate, WORD(made), WORD(scene.green), STREAM_NON_BLOCKING);
}

static int data(struct request *request)
{
    uint32_t word = 0;
    if (!script_option(request, "read")) {
        request->answer = WORD(scene.data);
        return 0;
    }
    int status = CU(cuMemcpyDtoH, WORD(&word), WORD(scene.data), sizeof word);
    request->answer = word;
    return status;
}

const struct verb work_verbs[] = {
    {"launch", launch},
    {"release", release},
    {"signal", signal_from_stream},
    {"enqueue", enqueue},
    {"record", record},
    {"wait-event", wait_event},
    {"wait-value", wait_value},
    {"host", host},
    {"host-calls", count_host_calls},
    {"capture", begin_capture},
    {"instantiate", end_capture},
    {"graph", launch_graph},
    {"sync", synchronize},
    {"query", query},
    {"stream", stream},
    {"green", green},
    {"data", data},
    {0},
};
