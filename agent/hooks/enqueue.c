/* Everything but launches that takes room in a stream, and the calls that learn it has drained. */
#include "agent/hooks/enqueue.h"

#include "agent/queue/pacing.h"
#include "agent/record/callbacks.h"
#include "agent/record/history.h"
#include "base/scope.h"

/* CUstreamBatchMemOpParams */
struct batch_operation {
    uint32_t operation;
    word address;
    uint64_t value;
    uint32_t flags;
    uint64_t padding[2];
};

enum {
    BATCH_WAIT_32 = 1,
    BATCH_WAIT_64 = 4,
    INLINE_COPY_LIMIT = 64 << 10, /* the driver puts a pageable source this small in the queue */
    EVENT_SOURCES = 1024,
};

/* Where recent events were recorded. A collision only loses that detail of a report. */
static struct {
    _Atomic word event;
    _Atomic word stream;
} event_sources[EVENT_SOURCES];

/* Sets `*stream` as pacing_admit does. */
static int submit(struct call *call, struct work *work, struct stream **stream)
{
    *stream = pacing_admit(call->thread, call_stream(call), work);
    bool may_block = work->copies && call->hook->stream == NO_STREAM;
    int result = may_block ? call_forward_observing(call) : call_forward(call);
    if (result != DRIVER_SUCCESS || *stream == PACING_CAPTURED)
        *stream = NULL;
    stream_count(call->thread, *stream, work);
    return result;
}

static int submit_only(struct call *call, struct work work)
{
    struct stream *stream = NULL;
    return submit(call, &work, &stream);
}

int handle_enqueue(struct call *call)
{
    return submit_only(call, (struct work){.weight = QUEUE_ENTRY});
}

int enqueue_if_ordered(struct call *call)
{
    return call->hook->stream == NO_STREAM ? call_forward(call) : handle_enqueue(call);
}

int handle_copy(struct call *call)
{
    return submit_only(call, (struct work){.weight = QUEUE_ENTRY, .copies = true});
}

static bool is_pageable(word address)
{
    int attribute = DRIVER_POINTER_MEMORY_TYPE;
    unsigned type = 0;
    void *output = &type;
    driver.pointer_attributes(1, &attribute, &output, address);
    return type == 0;
}

int handle_upload(struct call *call)
{
    size_t size = call->arguments[2];
    uint32_t weight = size <= INLINE_COPY_LIMIT ? queue_weight_of_bytes(size) : QUEUE_ENTRY;
    if (weight > QUEUE_ENTRY && !is_pageable(call->arguments[1]))
        weight = QUEUE_ENTRY;
    return submit_only(call, (struct work){.weight = weight, .copies = true});
}

int handle_record_event(struct call *call)
{
    word event = call->arguments[0];
    size_t slot = handle_hash(event) % EVENT_SOURCES;
    thread_note(&event_sources[slot].stream, call_stream(call));
    thread_note(&event_sources[slot].event, event);
    return handle_enqueue(call);
}

static int submit_wait(struct call *call, struct wait wait)
{
    struct stream *stream = NULL;
    int result = submit(call, &(struct work){.weight = QUEUE_ENTRY}, &stream);
    history_add_wait(call->thread, call->hook->name, &wait, stream);
    return result;
}

int handle_wait_event(struct call *call)
{
    struct wait wait = {.kind = SNAPSHOT_WAIT_EVENT, .address = call->arguments[1]};
    size_t slot = handle_hash(wait.address) % EVENT_SOURCES;
    if (event_sources[slot].event == wait.address)
        wait.source_stream = event_sources[slot].stream;
    return submit_wait(call, wait);
}

static struct wait value_wait(word address, uint64_t value, uint32_t width, uint32_t flags)
{
    return (struct wait){.kind = SNAPSHOT_WAIT_VALUE,
                         .address = address,
                         .wanted = width == sizeof(uint32_t) ? (uint32_t)value : value,
                         .width = width,
                         .flags = flags};
}

int handle_wait_32(struct call *call)
{
    const word *a = call->arguments;
    return submit_wait(call, value_wait(a[1], a[2], sizeof(uint32_t), (uint32_t)a[3]));
}

int handle_wait_64(struct call *call)
{
    const word *a = call->arguments;
    return submit_wait(call, value_wait(a[1], a[2], sizeof(uint64_t), (uint32_t)a[3]));
}

int handle_wait_batch(struct call *call)
{
    struct stream *stream = NULL;
    int result = submit(call, &(struct work){.weight = QUEUE_ENTRY}, &stream);
    const struct batch_operation *operations = call_pointer(call, 2);
    for (uint32_t i = 0; stream && i < (uint32_t)call->arguments[1]; i++) {
        const struct batch_operation *item = &operations[i];
        if (item->operation != BATCH_WAIT_32 && item->operation != BATCH_WAIT_64)
            continue;
        uint32_t width = item->operation == BATCH_WAIT_32 ? sizeof(uint32_t) : sizeof(uint64_t);
        struct wait wait = value_wait(item->address, item->value, width, item->flags);
        history_add_wait(call->thread, call->hook->name, &wait, stream);
    }
    return result;
}

int handle_wait_semaphore(struct call *call)
{
    return submit_wait(call, (struct wait){.kind = SNAPSHOT_WAIT_SEMAPHORE});
}

int handle_host_function(struct call *call)
{
    enum {
        FUNCTION = 1,
        DATA = 2,
        ARITY_WITH_STATUS = 4
    };
    struct work work = {.weight = QUEUE_HOST_FUNCTION, .calls_host = true};
    struct stream *stream = pacing_admit(call->thread, call_stream(call), &work);
    if (stream == PACING_CAPTURED)
        return call_forward(call);
    struct callback *callback =
        callback_create(call->hook->name, call->thread->id, call_stream(call),
                        call_pointer(call, FUNCTION), call_pointer(call, DATA));
    if (callback) {
        call->arguments[FUNCTION] = call->hook->arity == ARITY_WITH_STATUS
                                        ? (word)callback_run_with_status
                                        : (word)callback_run;
        call->arguments[DATA] = (word)callback;
    }
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        stream_count(call->thread, stream, &work);
    else if (callback)
        callback_destroy(callback);
    return result;
}

/* Many jobs come here once in each step, and find none of it in the cache. */
BUSY_PATH int handle_stream_done(struct call *call)
{
    struct stream *stream = stream_find(call->thread, call_stream(call), false);
    struct stream_point point = stream_end(stream);
    int result = call_forward_observing(call);
    if (result == DRIVER_SUCCESS)
        pacing_awaited(stream, point);
    return result;
}

int handle_context_done(struct call *call)
{
    enum {
        TRACKED = 64
    };
    word context = call->hook->arity && call->arguments[0] ? call->arguments[0] : driver_context();
    struct {
        struct stream *stream;
        struct stream_point point;
    } busy[TRACKED];
    size_t count = 0;
    for (struct stream *stream = streams_first(); stream && count < TRACKED;
         stream = stream->next) {
        if (stream->context == context && stream_outstanding(stream)) {
            busy[count].stream = stream;
            busy[count++].point = stream_end(stream);
        }
    }
    int result = call_forward_observing(call);
    for (size_t i = 0; result == DRIVER_SUCCESS && i < count; i++)
        pacing_awaited(busy[i].stream, busy[i].point);
    return result;
}

int handle_event_done(struct call *call)
{
    thread_note(&call->thread->event, call->arguments[0]);
    int result = call_forward_observing(call);
    thread_note(&call->thread->event, 0);
    return result;
}
