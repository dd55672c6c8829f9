#include "agent/hooks/launch.h"

#include "agent/gate/gate.h"
#include "agent/queue/pacing.h"
#include "agent/record/graphs.h"
#include "agent/record/kernels.h"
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
    streams_offer_share(thread);
    if (SELDOM(result != DRIVER_SUCCESS))
        journal_reject(&thread->launches);
    else
        stream_count(thread, stream, work);
}

static int submit(struct call *call, struct launch_call launch, struct work *work)
{
    struct stream *stream = pacing_admit(call->thread, launch.stream_handle, work);
    if (stream == PACING_CAPTURED)
        return call_forward(call);
    gate_before_launch();
    launch.name = call->hook->name;
    history_add_launch(call->thread, launch, stream, work);
    int result = call_forward(call);
    launch_account(call->thread, stream, work, result);
    return result;
}

/* A busy job comes here for each marker. */
BUSY_PATH static int submit_kernel(struct call *call, const word *words, word stream_handle,
                                   bool overlaps)
{
    struct kernel *kernel = kernel_find(call->thread, words[LAUNCH_FUNCTION]);
    struct work work = {
        .weight = kernel->weight, .launches = 1, .overlaps = overlaps, .ignored = kernel->ignored};
    if (kernel->collective && !stream_is_capturing(stream_handle))
        kernel_count_collective(kernel, 1);
    struct launch_call launch = {
        .kernel = kernel->name, .words = words, .stream_handle = stream_handle};
    return submit(call, launch, &work);
}

int handle_launch(struct call *call)
{
    return submit_kernel(call, call->arguments, call_stream(call), false);
}

static void spell_out_dim3(struct dim3 size, word *words)
{
    words[0] = size.x;
    words[1] = size.y;
    words[2] = size.z;
}

bool launch_spell_out(const struct call *call, word words[LAUNCH_WORDS], word *stream_handle)
{
    const struct launch_configuration *configuration = call_pointer(call, 0);
    if (SELDOM(!configuration))
        return false;
    words[LAUNCH_FUNCTION] = call->arguments[1];
    spell_out_dim3(configuration->grid, &words[LAUNCH_GRID]);
    spell_out_dim3(configuration->block, &words[LAUNCH_BLOCK]);
    words[LAUNCH_SHARED_BYTES] = configuration->shared_bytes;
    *stream_handle = call_stream_named(call, configuration->stream);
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
    word words[LAUNCH_WORDS];
    word stream_handle;
    if (!launch_spell_out(call, words, &stream_handle))
        return call_forward(call);
    thread_note(&call->thread->stream, stream_handle);
    return submit_kernel(call, words, stream_handle, overlaps_previous(call_pointer(call, 0)));
}

/* The devices run one kernel in step, so the first stands for them all. */
int handle_launch_list(struct call *call)
{
    const struct launch_list_item *first = call_pointer(call, 0);
    if (!first || (uint32_t)call->arguments[1] == 0)
        return call_forward(call);
    word words[LAUNCH_WORDS] = {first->function, [LAUNCH_SHARED_BYTES] = first->shared_bytes};
    spell_out_dim3(first->grid, &words[LAUNCH_GRID]);
    spell_out_dim3(first->block, &words[LAUNCH_BLOCK]);
    return submit_kernel(call, words, call_stream_named(call, first->stream), false);
}

/* The block's shape was set by an earlier call, and is recorded as unknown. */
int handle_launch_old(struct call *call)
{
    word words[LAUNCH_WORDS] = {call->arguments[0], [LAUNCH_GRID] = 1, 1, 1};
    if (call->hook->arity > 1) {
        words[LAUNCH_GRID] = call->arguments[1];
        words[LAUNCH_GRID + 1] = call->arguments[2];
    }
    return submit_kernel(call, words, call_stream(call), false);
}

int handle_launch_graph(struct call *call)
{
    word words[LAUNCH_WORDS] = {call->arguments[0]};
    struct work work = graph_launched(words[LAUNCH_FUNCTION]);
    struct launch_call launch = {.words = words, .stream_handle = call_stream(call)};
    return submit(call, launch, &work);
}
