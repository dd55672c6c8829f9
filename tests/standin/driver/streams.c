/* Streams and events. */
#include "base/scope.h"
#include "tests/standin/calls.h"
#include "tests/standin/driver/handlers.h"

static __thread struct stream *per_thread_streams[DEVICE_LIMIT];
static struct stream *reusable;

struct stream *stream_make(struct context *context, bool blocking)
{
    struct stream *stream = model_create(OBJECT_STREAM, sizeof *stream);
    stream->context = context;
    stream->blocking = blocking;
    return stream;
}

enum status stream_find(void *handle, struct stream **stream)
{
    uintptr_t number = (uintptr_t)handle;
    if (number > STREAM_PER_THREAD) {
        if (!model_is(handle, OBJECT_STREAM))
            misuse("a destroyed stream is used");
        *stream = handle;
        return (*stream)->context->sticky_error;
    }
    struct context *context;
    enum status status = context_usable(&context);
    if (status)
        return status;
    *stream = context->legacy_stream;
    if (number == STREAM_PER_THREAD || (number == 0 && current_call.per_thread)) {
        struct stream **own = &per_thread_streams[context->device];
        if (!model_is(*own, OBJECT_STREAM) || (*own)->context != context)
            *own = stream_make(context, true);
        *stream = *own;
    }
    return STATUS_SUCCESS;
}

enum status stream_create(struct stream **stream, unsigned flags)
{
    struct context *context;
    enum status status = context_usable(&context);
    if (status)
        return status;
    bool blocking = !(flags & STREAM_NON_BLOCKING);
    bool reuses = reusable && reusable->context == context && reusable->blocking == blocking;
    *stream = reuses ? TAKE(reusable) : stream_make(context, blocking);
    (*stream)->object.destroyed = false;
    return STATUS_SUCCESS;
}

enum status stream_destroy(struct stream *stream)
{
    if (!model_is(stream, OBJECT_STREAM))
        misuse("a stream is destroyed twice");
    stream->object.destroyed = true;
    if (getenv("STANDIN_REUSE_STREAMS"))
        reusable = stream;
    return STATUS_SUCCESS;
}

/* The legacy default stream has reached a point only once the blocking streams have too. */
static bool reached(const struct context *context, struct mark mark, uint64_t blocking_streams)
{
    return queue_reached(mark) && queue_blocking_streams_reached(context, blocking_streams);
}

static enum status await(struct context *context, struct mark mark, uint64_t blocking_streams,
                         bool patient)
{
    enum status status = capture_check_thread();
    if (status)
        return status;
    if (patient)
        queue_await(reached(context, mark, blocking_streams));
    if (context->sticky_error)
        return context->sticky_error;
    return reached(context, mark, blocking_streams) ? STATUS_SUCCESS : STATUS_NOT_READY;
}

static enum status await_stream(void *handle, bool patient)
{
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (status || (status = capture_check_stream(stream)))
        return status;
    queue_await(stream->blocked_threads == 0);
    return await(stream->context, (struct mark){stream, stream->submitted},
                 stream == stream->context->legacy_stream ? model.operations_queued : 0, patient);
}

enum status stream_query(void *handle)
{
    return await_stream(handle, false);
}

enum status stream_synchronize(void *handle)
{
    return await_stream(handle, true);
}

enum status stream_context(void *handle, struct context **context)
{
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (!status)
        *context = stream->green ? &stream->green->view : stream->context;
    return status;
}

enum status stream_flags(void *handle, unsigned *flags)
{
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (!status)
        *flags = stream->blocking ? 0 : STREAM_NON_BLOCKING;
    return status;
}

enum status event_create(struct event **event, unsigned flags)
{
    struct context *context;
    enum status status = context_usable(&context);
    if (status)
        return status;
    *event = model_create(OBJECT_EVENT, sizeof **event);
    (*event)->context = context;
    (*event)->timed = !(flags & EVENT_NO_TIMING);
    return STATUS_SUCCESS;
}

static void require_event(const struct event *event)
{
    if (!model_is(event, OBJECT_EVENT))
        misuse("a destroyed event is used");
}

enum status event_destroy(struct event *event)
{
    require_event(event);
    event->object.destroyed = true;
    return STATUS_SUCCESS;
}

enum status event_record(struct event *event, void *handle)
{
    require_event(event);
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (status)
        return status;
    if (stream->context != event->context)
        return STATUS_INVALID_HANDLE;
    event->capture = stream->capture;
    if (stream->capture)
        return STATUS_SUCCESS;
    status = work_submit(stream,
                         (struct operation){.kind = OPERATION_EVENT, .weightless = !event->timed});
    if (!status)
        event->mark = (struct mark){stream, stream->submitted};
    return status;
}

enum status event_wait(void *handle, struct event *event)
{
    require_event(event);
    struct stream *stream;
    enum status status = stream_find(handle, &stream);
    if (status)
        return status;
    if (event->capture && event->capture->origin) {
        stream->capture = event->capture;
        return STATUS_SUCCESS;
    }
    return work_submit(
        stream,
        (struct operation){.kind = OPERATION_WAIT_STREAM, .weightless = true, .mark = event->mark});
}

static enum status await_event(struct event *event, bool patient)
{
    require_event(event);
    if (event->capture) {
        event->capture->spoiled = true;
        return STATUS_CAPTURED_EVENT;
    }
    return await(event->context, event->mark, 0, patient);
}

enum status event_query(struct event *event)
{
    return await_event(event, false);
}

enum status event_synchronize(struct event *event)
{
    return await_event(event, true);
}
