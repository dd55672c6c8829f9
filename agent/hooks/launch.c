#include "agent/hooks/launch.h"

#include "agent/debugger/gate.h"
#include "agent/host/graphs.h"
#include "agent/host/kernels.h"
#include "agent/host/pacing.h"
#include "base/scope.h"

/* CUlaunchAttribute */
struct launch_attribute {
    uint32_t id;
    union {
        int enabled;
        uint64_t padding[8];
    } value;
};

/* CUlaunchConfig */
struct launch_configuration {
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    word stream;
    const struct launch_attribute *attributes;
    uint32_t attribute_count;
};

/* CUDA_LAUNCH_PARAMS */
struct launch_list_item {
    word function;
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    word stream;
    void **parameters;
};

enum {
    ATTRIBUTE_PROGRAMMATIC_SERIALIZATION = 6
};

void launch_account(struct thread *thread, struct stream *stream, const struct work *work,
                    int result)
{
    gate_after_launch();
    if (SELDOM(result != DRIVER_SUCCESS))
        history_reject_launch(thread);
    else
        stream_count(stream, work);
}

static int submit(struct call *call, struct launch *launch, struct work *work)
{
    struct stream *stream = pacing_admit(call->thread, launch->stream_handle, work);
    if (stream == PACING_CAPTURED)
        return call_forward(call);
    gate_before_launch();
    launch->call = call->hook->name;
    history_add_launch(call->thread, launch, stream, work);
    int result = call_forward(call);
    launch_account(call->thread, stream, work, result);
    return result;
}

/* Sets every field but the handles and sizes, so that a caller need not spend time on zeroing. */
static int submit_kernel(struct call *call, struct launch *launch, bool overlaps)
{
    struct kernel *kernel = kernel_find(call->thread, launch->handle);
    struct work work = {
        .weight = kernel->weight, .launches = 1, .overlaps = overlaps, .ignored = kernel->ignored};
    launch->kernel = kernel->name;
    if (kernel->collective && !stream_is_capturing(launch->stream_handle))
        kernel_count_collective(kernel, 1);
    return submit(call, launch, &work);
}

static struct dim3 dim3_from(const word *arguments)
{
    return (struct dim3){(uint32_t)arguments[0], (uint32_t)arguments[1], (uint32_t)arguments[2]};
}

static void read_arguments(const struct call *call, struct launch *launch)
{
    enum {
        FUNCTION = 0,
        GRID = 1,
        BLOCK = 4,
        SHARED_BYTES = 7
    };
    launch->handle = call->arguments[FUNCTION];
    launch->stream_handle = call_stream(call);
    launch->grid = dim3_from(&call->arguments[GRID]);
    launch->block = dim3_from(&call->arguments[BLOCK]);
    launch->shared_bytes = (uint32_t)call->arguments[SHARED_BYTES];
}

int handle_launch(struct call *call)
{
    struct launch launch;
    read_arguments(call, &launch);
    return submit_kernel(call, &launch, false);
}

static bool read_configuration(const struct call *call, struct launch *launch)
{
    const struct launch_configuration *configuration = call_pointer(call, 0);
    if (SELDOM(!configuration))
        return false;
    launch->handle = call->arguments[1];
    launch->stream_handle = call_stream_named(call, configuration->stream);
    launch->grid = configuration->grid;
    launch->block = configuration->block;
    launch->shared_bytes = configuration->shared_bytes;
    return true;
}

static bool overlaps_previous(const struct launch_configuration *configuration)
{
    for (uint32_t i = 0; configuration->attributes && i < configuration->attribute_count; i++) {
        if (configuration->attributes[i].id == ATTRIBUTE_PROGRAMMATIC_SERIALIZATION)
            return configuration->attributes[i].value.enabled;
    }
    return false;
}

int handle_launch_configured(struct call *call)
{
    struct launch launch;
    if (!read_configuration(call, &launch))
        return call_forward(call);
    thread_note(&call->thread->stream, launch.stream_handle);
    return submit_kernel(call, &launch, overlaps_previous(call_pointer(call, 0)));
}

bool launch_read(const struct call *call, struct launch *launch)
{
    if (call->hook->kind == HOOK_LAUNCH_CONFIGURED)
        return read_configuration(call, launch);
    read_arguments(call, launch);
    return true;
}

/* The devices run one kernel in step, so the first stands for them all. */
int handle_launch_list(struct call *call)
{
    const struct launch_list_item *first = call_pointer(call, 0);
    if (!first || (uint32_t)call->arguments[1] == 0)
        return call_forward(call);
    struct launch launch = {
        .handle = first->function,
        .stream_handle = call_stream_named(call, first->stream),
        .grid = first->grid,
        .block = first->block,
        .shared_bytes = first->shared_bytes,
    };
    return submit_kernel(call, &launch, false);
}

/* The block's shape was set by an earlier call, and is recorded as unknown. */
int handle_launch_old(struct call *call)
{
    struct launch launch = {
        .handle = call->arguments[0], .stream_handle = call_stream(call), .grid = {1, 1, 1}};
    if (call->hook->arity > 1)
        launch.grid = (struct dim3){(uint32_t)call->arguments[1], (uint32_t)call->arguments[2], 1};
    return submit_kernel(call, &launch, false);
}

int handle_launch_graph(struct call *call)
{
    struct launch launch = {.handle = call->arguments[0], .stream_handle = call_stream(call)};
    struct work work = graph_launched(launch.handle);
    return submit(call, &launch, &work);
}
