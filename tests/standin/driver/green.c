/* Green contexts, and the events that cover a whole context. */
#include "tests/standin/driver/handlers.h"

/* It is no object of the model's, since a debugger sees only the primary context. */
enum status green_create(struct green **green, void *resources, int device)
{
    (void)resources;
    struct context *primary;
    enum status status = primary_retain(&primary, device);
    if (status)
        return status;
    *green = model_create(OBJECT_GREEN, sizeof **green);
    (*green)->view.object.kind = OBJECT_GREEN;
    (*green)->primary = primary;
    return STATUS_SUCCESS;
}

static struct green *green_of_view(const struct context *context)
{
    model_each(struct green, green, OBJECT_GREEN) if (&green->view == context) return green;
    return NULL;
}

struct context *green_underlying(struct context *context)
{
    if (!context || context->object.kind != OBJECT_GREEN)
        return context;
    const struct green *green = green_of_view(context);
    if (!green)
        misuse("a destroyed green context is used");
    return green->primary;
}

enum status green_destroy(struct green *green)
{
    if (!model_is(green, OBJECT_GREEN))
        return STATUS_INVALID_CONTEXT;
    green->object.destroyed = true;
    model_each(struct stream, stream, OBJECT_STREAM) stream->object.destroyed =
        stream->green == green;
    return primary_release((int)green->primary->device);
}

enum status green_context(struct context **context, struct green *green)
{
    *context = &green->view;
    return STATUS_SUCCESS;
}

enum status green_stream_create(struct stream **stream, struct green *green, unsigned flags)
{
    if (!(flags & STREAM_NON_BLOCKING))
        return STATUS_INVALID_VALUE;
    *stream = stream_make(green->primary, false);
    (*stream)->green = green;
    return STATUS_SUCCESS;
}

static bool is_in(const struct stream *stream, const struct context *context)
{
    return stream->context == context || (stream->green && &stream->green->view == context);
}

/* A stream of the driver's own waits for all the others. */
enum status context_record_event(struct context *context, struct event *event)
{
    struct context *underlying = green_underlying(context);
    enum status status = capture_check_context(underlying);
    if (status)
        return status;
    struct stream *own = stream_make(underlying, false);
    model_each(struct stream, stream, OBJECT_STREAM)
    {
        if (stream != own && is_in(stream, context))
            queue_push(own, (struct operation){.kind = OPERATION_WAIT_STREAM,
                                               .weightless = true,
                                               .mark = {stream, stream->submitted}});
    }
    status = event_record(event, own);
    own->object.destroyed = true;
    return status;
}

enum status context_wait_event(struct context *context, struct event *event)
{
    enum status status = capture_check_context(green_underlying(context));
    model_each(struct stream, stream, OBJECT_STREAM)
    {
        if (!status && is_in(stream, context))
            status = event_wait(stream, event);
    }
    return status;
}

enum status green_record_event(struct green *green, struct event *event)
{
    return context_record_event(&green->view, event);
}

enum status green_wait_event(struct green *green, struct event *event)
{
    return context_wait_event(&green->view, event);
}
