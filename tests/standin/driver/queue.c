#include "tests/standin/driver/queue.h"

#include <string.h>

#include "base/clock.h"
#include "tests/standin/driver/channels.h"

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

bool queue_blocking_streams_reached(const struct context *context, uint64_t number)
{
    vector_each (stream, &busy_streams)
        if ((*stream)->context == context && (*stream)->blocking && (*stream)->first &&
            (*stream)->first->number <= number)
            return false;
    return true;
}

static void write_value(const struct operation *operation)
{
    if (operation->size == sizeof(uint32_t))
        __atomic_store_n((uint32_t *)operation->address, (uint32_t)operation->value,
                         __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint64_t *)operation->address, operation->value, __ATOMIC_RELEASE);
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
    if (starting && operation->channel) {
        channels_begin(operation);
        model_changed();
    }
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
        write_value(operation);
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
    channels_leave(stream, operation);
    model.finished_kernels += operation->kind == OPERATION_KERNEL;
    if (operation->grid)
        grid_destroy(operation->grid);
    free(operation->launch.arguments);
    free(operation);
}

/* What is queued after an attach, on any stream, waits for all that was queued before it. */
static bool may_run(uint32_t device, const struct operation *operation)
{
    if (operation->attaches > 0 && !operation->started)
        vector_each (other, &busy_streams)
            if ((*other)->context->device == device && (*other)->first &&
                (*other)->first->attaches < operation->attaches)
                return false;
    return !model.devices[device].suspended && channels_is_next(operation);
}

static bool advance_stream(struct stream *stream)
{
    uint64_t before = stream->finished;
    bool had_started = stream->first && stream->first->started;
    while (stream->first && may_run(stream->context->device, stream->first) &&
           attempt(stream->context, stream->first))
        retire(stream);
    return stream->finished != before || (stream->first && stream->first->started != had_started);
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

static struct operation *duplicate(struct operation operation)
{
    return memcpy(must(malloc(sizeof operation)), &operation, sizeof operation);
}

static void append(struct stream *stream, struct operation *operation)
{
    operation->number = ++model.operations_queued;
    operation->attaches = model.attaches;
    if (stream->first) {
        stream->last->next = operation;
    } else {
        stream->first = operation;
        must(vector_append(&busy_streams, stream));
    }
    stream->last = operation;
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
            append(stream, duplicate((struct operation){.kind = OPERATION_WAIT_STREAM,
                                                        .mark = {other, other->submitted}}));
    }
}

void queue_push(struct stream *stream, struct operation operation)
{
    struct operation *queued = duplicate(operation);
    channels_enter(stream, queued);
    model.separated_launches +=
        operation.launch.programmatic && stream->first &&
        (stream->last->kind == OPERATION_EVENT || stream->last->kind == OPERATION_WRITE);
    order_with_legacy_stream(stream);
    append(stream, queued);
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
    channels_start();
    model_spawn(run_engine, NULL);
}
