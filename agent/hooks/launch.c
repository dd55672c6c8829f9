/* Launches of kernels and graphs. */
#include "agent/hooks/handlers.h"
#include "agent/hooks/nccl_plugin.h"
#include "agent/hooks/submission.h"
#include "agent/record/graphs.h"
#include "agent/record/history.h"
#include "agent/record/kernels.h"
#include "agent/runtime/settings.h"
#include "agent/stacks/launch_site.h"
#include "agent/stacks/launch_stacks.h"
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
    ATTRIBUTE_PROGRAMMATIC_SERIALIZATION = 6,
    LAUNCH_BYTES = 1500,    /* in the queue, besides its arguments */
    SMALL_ARGUMENTS = 2500, /* launches with no more run out of entries before bytes */
};

/* `loads` says that the driver may have to load its code, for which it can wait for all other work.
 */
static int submit_launch(struct call *call, struct record_launch *launch, struct work work,
                         bool loads)
{
    struct submission submission = {.work = work};
    if (!submission_begin(call, launch->stream_handle, &submission))
        return call_forward(call);
    if (submission.stream) {
        launch->stream = store_offset(submission.stream->record);
        launch->position = submission.stream->record->submitted + 1;
    } else {
        launch->position = UINT64_MAX;
    }
    if (settings.launch_stacks)
        launch->stack = launch_stack_capture();
    launch->site = launch_site();
    history_add_launch(call->thread, launch);
    if (SELDOM(work.collective))
        nccl_launching(launch);
    if (SELDOM(loads))
        call_waits_for_context(call, driver_context(), false);
    else if (settings.launch_blocking)
        call_waits_for_stream(call, launch->stream, UINT64_MAX, false);
    int result = submission_end(call, &submission);
    if (SELDOM(result != DRIVER_SUCCESS))
        history_reject_launch(call->thread);
    return result;
}

RARE static struct kernel *meet_kernel(struct call *call, word handle)
{
    call_waits_for_context(call, driver_context(), false);
    call_enter_driver(call);
    stack_bookmark_set(&call->thread->bookmark);
    struct kernel *kernel = kernel_find(call->thread, handle);
    stack_bookmark_clear(&call->thread->bookmark);
    call_stops_waiting(call);
    return kernel;
}

/* Flattened, so that a launch runs through one stretch of code. */
__attribute__((flatten, noinline)) static int
submit_kernel(struct call *call, struct record_launch *launch, bool overlaps)
{
    struct kernel *kernel = kernel_recall(call->thread, launch->handle);
    if (SELDOM(!kernel))
        kernel = meet_kernel(call, launch->handle);
    struct work work = {
        .load[LOAD_ENTRIES] = 1, .launches = 1, .overlaps = overlaps, .ignored = kernel->ignored};
    if (kernel->argument_bytes > SMALL_ARGUMENTS)
        work.load[LOAD_BYTES] = kernel->argument_bytes + LAUNCH_BYTES;
    if (SELDOM(kernel->collective) && !stream_is_capturing(launch->stream_handle)) {
        kernel->collective_launches++;
        work.collective = true;
        nccl_before_kernel(call->thread, launch->stream_handle);
    }
    launch->kernel = kernel->name;
    return submit_launch(call, launch, work,
                         !kernel->launched && !atomic_exchange(&kernel->launched, true));
}

int handle_launch(struct call *call)
{
    const word *a = call->arguments;
    struct record_launch launch = {.handle = a[0],
                                   .grid = {(uint32_t)a[1], (uint32_t)a[2], (uint32_t)a[3]},
                                   .block = {(uint32_t)a[4], (uint32_t)a[5], (uint32_t)a[6]},
                                   .shared_bytes = (uint32_t)a[7],
                                   .stream_handle = call_stream(call)};
    return submit_kernel(call, &launch, false);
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
    const struct launch_configuration *configuration = call_pointer(call, 0);
    if (!configuration)
        return call_forward(call);
    struct record_launch launch = {.handle = call->arguments[1],
                                   .grid = configuration->grid,
                                   .block = configuration->block,
                                   .shared_bytes = configuration->shared_bytes,
                                   .stream_handle = call_stream_named(call, configuration->stream)};
    return submit_kernel(call, &launch, overlaps_previous(configuration));
}

/* The devices run one kernel in step, so the first stands for them all. */
int handle_launch_list(struct call *call)
{
    const struct launch_list_item *first = call_pointer(call, 0);
    if (!first || (uint32_t)call->arguments[1] == 0)
        return call_forward(call);
    struct record_launch launch = {.handle = first->function,
                                   .grid = first->grid,
                                   .block = first->block,
                                   .shared_bytes = first->shared_bytes,
                                   .stream_handle = call_stream_named(call, first->stream)};
    return submit_kernel(call, &launch, false);
}

/* The block's shape was set by an earlier call, and is recorded as unknown. */
int handle_launch_old(struct call *call)
{
    const word *a = call->arguments;
    struct record_launch launch = {
        .handle = a[0], .grid = {1, 1, 1}, .stream_handle = call_stream(call)};
    if (call->hook->arity > 1)
        launch.grid = (struct dim3){(uint32_t)a[1], (uint32_t)a[2], 1};
    return submit_kernel(call, &launch, false);
}

/* A run of kernels shares one entry however long it is, and copies take at least one more. */
int handle_launch_graph(struct call *call)
{
    struct record_launch launch = {.handle = call->arguments[0],
                                   .stream_handle = call_stream(call)};
    struct graph_contents contents = graph_launched(launch.handle);
    struct work work = {.load[LOAD_ENTRIES] = contents.kernels ? 1U + contents.copies : 0,
                        .launches = 2,
                        .begins_elsewhere = !contents.begins_with_kernel,
                        .collective = contents.operations,
                        .ignored = contents.ignored};
    return submit_launch(call, &launch, work, false);
}
