#include "tests/standin/driver/channels.h"

#include <string.h>

/* Fitted to an H200; check/queues.c has the measurements. */
enum {
    ENTRIES = 1024,
    RESERVED_ENTRIES = 3,
    BYTES = 4 << 20,
    RESERVED_BYTES = 96 << 10,
    LAUNCH_BYTES = 1580, /* beside its arguments */
    UPLOAD_BYTES = 56,   /* beside its pageable data */
    HOST_RUN_LIMIT = 56,
    COPY_CHANNELS = 4,
};

static double scale = 1;
static size_t connections = CHANNEL_LIMIT;

void channels_start(void)
{
    static const char *const known[] = {"0.25x", "0.5x", "2x", "4x"};
    const char *text = getenv("CUDA_SCALE_LAUNCH_QUEUES");
    for (size_t index = 0; text && index < COUNT_OF(known); index++)
        if (strcmp(text, known[index]) == 0)
            scale = strtod(text, NULL);
    text = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    size_t wanted = text ? strtoul(text, NULL, 0) : 0;
    if (wanted)
        connections = MINIMUM(wanted, CHANNEL_LIMIT);
}

uint32_t channels_capacity(void)
{
    return (uint32_t)(ENTRIES * scale) - RESERVED_ENTRIES;
}

uint64_t channels_entries(void)
{
    uint64_t entries = 0;
    model_each(struct context, context, OBJECT_CONTEXT)
    {
        for (enum engine engine = 0; engine < ENGINE_COUNT; engine++)
            for (size_t index = 0; index < CHANNEL_LIMIT; index++)
                entries += context->channels[engine][index].entries;
    }
    return entries;
}

static uint64_t bytes_of(const struct operation *operation)
{
    if (operation->kind == OPERATION_KERNEL)
        return LAUNCH_BYTES + operation->launch.argument_bytes;
    return operation->inline_bytes ? UPLOAD_BYTES + operation->inline_bytes : 0;
}

static uint64_t last_use_while_busy(const struct channel *channel)
{
    return channel->entries > 0 ? channel->last_use : 0;
}

/* A stream keeps its queue until another takes it: an empty one, or else the one used longest ago.
 */
static struct channel *choose(struct stream *stream, enum engine engine)
{
    struct channel *channels = stream->context->channels[engine];
    struct channel *oldest = channels;
    size_t count = engine == ENGINE_COMPUTE ? connections : MINIMUM(connections, COPY_CHANNELS);
    for (struct channel *channel = channels; channel < channels + count; channel++) {
        if (channel->owner == stream)
            return channel;
        if (last_use_while_busy(channel) < last_use_while_busy(oldest))
            oldest = channel;
    }
    return oldest;
}

static bool is_full(const struct stream *stream, const struct channel *channel)
{
    return stream->host_runs >= HOST_RUN_LIMIT ||
           channel->entries - channel->started >= channels_capacity() ||
           channel->bytes >= (uint64_t)(BYTES * scale) - RESERVED_BYTES;
}

static void await_room(struct stream *stream, const struct channel *channel)
{
    model.blocked_threads++;
    stream->blocked_threads++;
    while (is_full(stream, channel))
        model_wait();
    stream->blocked_threads--;
    model.blocked_threads--;
    model_changed();
}

/* The entries that stand for a graph come after its nodes here, and before them on a GPU. */
static bool holds_up_others(const struct operation *operation)
{
    return !operation->launch.programmatic && operation->kind != OPERATION_NOTHING;
}

void channels_enter(struct stream *stream, struct operation *operation)
{
    static uint64_t uses;
    if (operation->kind == OPERATION_HOST) {
        if (stream->open_host_run)
            stream->open_host_run->ends_host_run = false;
        else
            stream->host_runs++;
        stream->open_host_run = operation;
        operation->ends_host_run = true;
    } else if (!operation->weightless) {
        if (operation->kind != OPERATION_WRITE)
            stream->last_engine = operation->engine;
        struct channel *channel = operation->channel = choose(stream, stream->last_engine);
        channel->owner = stream;
        channel->last_use = ++uses;
        if (is_full(stream, channel))
            await_room(stream, channel);
        channel->entries++;
        operation->turn = channel->turns_given;
        channel->turns_given += holds_up_others(operation);
        channel->bytes += bytes_of(operation);
        stream->open_host_run = NULL;
    }
}

bool channels_is_next(const struct operation *operation)
{
    return !operation->channel || operation->channel->turns_taken >= operation->turn;
}

void channels_begin(const struct operation *operation)
{
    operation->channel->started++;
    operation->channel->turns_taken += holds_up_others(operation);
}

void channels_leave(struct stream *stream, const struct operation *operation)
{
    stream->host_runs -= operation->ends_host_run;
    if (stream->open_host_run == operation)
        stream->open_host_run = NULL;
    if (!operation->channel)
        return;
    operation->channel->entries--;
    operation->channel->started--;
    operation->channel->bytes -= bytes_of(operation);
}
