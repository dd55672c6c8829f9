#include "tests/standin/driver/queue.h"

#include <string.h>

#include "base/clock.h"

/* Fitted to an H100, whose queue took 1,021 small calls; 732 launches with 4,000 bytes of
 * arguments and 121 with 32,000; and 56 pairs of a launch and a host function. */
enum {
    CHANNEL_SLOTS = 1021,
    CALL_BYTES = 1545,
    CHANNEL_BYTES = 732 * (4000 + CALL_BYTES),
    HOST_FUNCTION_SLOTS = 17,
};

#define POLL_INTERVAL MILLISECOND

static VECTOR(struct stream *) busy_streams;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;

bool queue_reached(struct mark mark)
{
    return !mark.stream || mark.stream->finished >= mark.count;
}

bool queue_context_idle(const struct context *context)
{
    vector_each (stream, &busy_streams)
        if ((*stream)->context == context && (*stream)->first)
            return false;
    return true;
}

static bool value_arrived(const struct operation *operation)
{
    uint64_t word = operation->size == sizeof(uint32_t)
                        ? __atomic_load_n((uint32_t *)operation->address, __ATOMIC_ACQUIRE)
                        : __atomic_load_n((uint64_t *)operation->address, __ATOMIC_ACQUIRE);
    switch (operation->test) {
    case WAIT_EQUAL:
        return word == operation->value;
    case WAIT_AND:
        return (word & operation->value) != 0;
    case WAIT_NOR:
        return ~(word | operation->value) != 0;
    default:
        return word >= operation->value;
    }
}

static void *run_host_function(void *argument)
{
    struct operation *operation = argument;
    if (operation->callback)
        operation->callback((void *)operation->source, STATUS_SUCCESS, operation->address);
    else
        operation->host_function(operation->address);
    LOCKED(&model.lock);
    operation->returned = true;
    queue_advance();
    return NULL;
}

/* Whether the operation is over. */
static bool attempt(struct context *context, struct operation *operation)
{
    bool starting = !operation->started;
    operation->started = true;
    if (context->sticky_error && starting)
        return true;
    switch (operation->kind) {
    case OPERATION_KERNEL:
        if (starting)
            operation->grid = grid_start(context, &operation->launch);
        return !operation->grid || grid_run(operation->grid);
    case OPERATION_COPY:
        memmove(operation->address, operation->source, operation->size);
        return true;
    case OPERATION_WRITE:
        __atomic_store_n((uint32_t *)operation->address, (uint32_t)operation->value,
                         __ATOMIC_RELEASE);
        return true;
    case OPERATION_WAIT_VALUE:
        return context->sticky_error || value_arrived(operation);
    case OPERATION_WAIT_STREAM:
        return queue_reached(operation->mark);
    case OPERATION_HOST:
        if (starting)
            model_spawn(run_host_function, operation);
        return operation->returned;
    default:
        return true;
    }
}

static void retire(struct stream *stream)
{
    struct operation *operation = stream->first;
    stream->first = operation->next;
    stream->finished++;
    if (operation->channel) {
        operation->channel->slots -= operation->room.slots;
        operation->channel->bytes -= operation->room.bytes;
    }
    model.finished_kernels += operation->kind == OPERATION_KERNEL;
    if (operation->grid)
        grid_destroy(operation->grid);
    free(operation->launch.arguments);
    free(operation);
}

/* What is queued after an attach, on any stream, waits for the kernels that were running then. */
static bool may_run(const struct device *device, const struct operation *operation)
{
    vector_each (grid, &device->grids)
        if ((*grid)->fence && operation->number > (*grid)->fence)
            return false;
    return !device->suspended;
}

static bool advance_stream(struct stream *stream)
{
    uint64_t before = stream->finished;
    const struct device *device = &model.devices[stream->context->device];
    while (stream->first && may_run(device, stream->first) &&
           attempt(stream->context, stream->first))
        retire(stream);
    return stream->finished != before;
}

void queue_advance(void)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t index = busy_streams.count; index-- > 0;) {
            moved |= advance_stream(busy_streams.items[index]);
            if (!busy_streams.items[index]->first)
                vector_remove(&busy_streams, &busy_streams.items[index]);
        }
        if (moved)
            model_changed();
    }
}

static void append(struct stream *stream, struct operation operation)
{
    struct operation *copy = must(malloc(sizeof *copy));
    *copy = operation;
    copy->number = ++model.operations_queued;
    if (stream->first) {
        stream->last->next = copy;
    } else {
        stream->first = copy;
        must(vector_append(&busy_streams, stream));
    }
    stream->last = copy;
    stream->submitted++;
}

/* The legacy default stream and the blocking streams wait for each other's earlier work. */
static void order_with_legacy_stream(struct stream *stream)
{
    const struct stream *legacy = stream->context->legacy_stream;
    for (size_t index = 0; stream->blocking && index < busy_streams.count; index++) {
        struct stream *other = busy_streams.items[index];
        if (other != stream && other->context == stream->context && other->blocking &&
            (stream == legacy || other == legacy))
            append(stream, (struct operation){.kind = OPERATION_WAIT_STREAM,
                                              .mark = {other, other->submitted}});
    }
}

static struct room room_for(const struct stream *stream, const struct operation *operation)
{
    bool switches_to_host =
        operation->kind == OPERATION_HOST && stream->first && stream->last->kind != OPERATION_HOST;
    return (struct room){switches_to_host ? HOST_FUNCTION_SLOTS : 1,
                         CALL_BYTES + operation->launch.argument_bytes + operation->inline_bytes};
}

static void take_room(struct room *taken, struct room room)
{
    model.blocked_threads++;
    while (taken->slots + room.slots > CHANNEL_SLOTS || taken->bytes + room.bytes > CHANNEL_BYTES)
        model_wait();
    model.blocked_threads--;
    model_changed();
    taken->slots += room.slots;
    taken->bytes += room.bytes;
}

/* A stream that becomes busy gets an empty hardware queue, or else shares the next in turn. */
static struct room *choose_channel(struct context *context)
{
    for (size_t index = 0; index < CHANNEL_COUNT; index++)
        if (context->channels[index].slots == 0)
            return &context->channels[index];
    return &context->channels[context->channel_turn++ % CHANNEL_COUNT];
}

void queue_push(struct stream *stream, struct operation operation)
{
    if (!stream->first)
        stream->channel = choose_channel(stream->context);
    if (!operation.weightless) {
        operation.room = room_for(stream, &operation);
        operation.channel = stream->channel;
        take_room(operation.channel, operation.room);
        order_with_legacy_stream(stream);
    }
    model.separated_launches +=
        operation.launch.programmatic && stream->first && stream->last->kind == OPERATION_EVENT;
    append(stream, operation);
    queue_advance();
    if (stream->first)
        pthread_cond_signal(&work_arrived);
}

/* Gates, timers and awaited words change without a call into the driver, so they are polled. */
static void *run_engine(void *unused)
{
    for (;;) {
        clock_sleep(POLL_INTERVAL);
        LOCKED(&model.lock);
        while (busy_streams.count == 0)
            pthread_cond_wait(&work_arrived, &model.lock);
        queue_advance();
    }
    return unused;
}

void queue_start(void)
{
    model_spawn(run_engine, NULL);
}
