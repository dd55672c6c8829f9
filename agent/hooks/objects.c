/* The lives of allocations, streams, captures, graphs and modules. */
#include "agent/hooks/handlers.h"
#include "agent/queue/poller.h"
#include "agent/record/allocations.h"
#include "agent/record/graphs.h"
#include "agent/record/kernels.h"
#include "agent/runtime/events.h"
#include "agent/runtime/settings.h"

int handle_allocate(struct call *call)
{
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        allocation_add(call_output(call), call->arguments[1], call->hook->name);
    return result;
}

int handle_allocate_pitched(struct call *call)
{
    enum {
        PITCH = 1,
        HEIGHT = 3
    };
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS) {
        size_t pitch = *(const size_t *)call_pointer(call, PITCH);
        allocation_add(call_output(call), pitch * call->arguments[HEIGHT], call->hook->name);
    }
    return result;
}

int handle_map(struct call *call)
{
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        allocation_add(call->arguments[0], call->arguments[1], call->hook->name);
    return result;
}

/* Forgotten afterwards: a free blocks behind the stuck kernel that still polls this memory. */
int handle_free(struct call *call)
{
    uint64_t newest = allocations_made();
    if (call->hook->stream == NO_STREAM)
        call_waits_for_context(call, driver_context(), false);
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        allocation_remove(call->arguments[0], newest);
    return result;
}

/* Its work still runs. A last host function tells of the end by itself. */
static void retire_stream(struct call *call, struct stream *stream)
{
    bool captures = stream_is_capturing(stream->record->handle);
    stream->closing = true;
    poller_await_question(stream);
    call_enter_driver(call);
    if (!captures && stream_is_busy(stream) && poller_ask_directly(stream) == DRIVER_NOT_READY &&
        !stream->ends_in_host)
        poller_follow_to_end(stream);
    stream_set_capturing(stream, false);
    stream->life = STREAM_DESTROYED;
    stream->closing = false;
}

int handle_destroy_stream(struct call *call)
{
    word handle = call->arguments[0];
    struct stream *stream =
        handle > DRIVER_STREAM_PER_THREAD ? stream_find(call->thread, handle, false) : NULL;
    if (stream)
        retire_stream(call, stream);
    return call_forward(call);
}

int handle_begin_capture(struct call *call)
{
    struct stream *stream = stream_find(call->thread, call_stream(call), true);
    stream_set_capturing(stream, true);
    poller_await_question(NULL);
    int result = call_forward(call);
    if (result != DRIVER_SUCCESS && !stream)
        streams_captures--;
    else if (result != DRIVER_SUCCESS)
        stream_set_capturing(stream, stream_is_capturing(call_stream(call)));
    return result;
}

/* A failed call has ended the capture unless it came from the wrong thread, so the driver is asked.
 */
int handle_end_capture(struct call *call)
{
    int result = call_forward(call);
    if (!stream_is_capturing(call_stream(call)))
        stream_set_capturing(stream_find(call->thread, call_stream(call), false), false);
    return result;
}

/* What is captured for a graphics API runs when that API says so, out of the agent's sight. */
int handle_begin_cig_capture(struct call *call)
{
    struct stream *stream = stream_find(call->thread, call_stream(call), true);
    int result = handle_begin_capture(call);
    if (result != DRIVER_SUCCESS)
        return result;
    streams_note_unknown();
    if (stream)
        stream->captures_to_cig = true;
    return result;
}

int handle_end_cig_capture(struct call *call)
{
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        stream_set_capturing(stream_find(call->thread, call_stream(call), false), false);
    return result;
}

int handle_instantiate(struct call *call)
{
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        graph_add(call->thread, call_output(call), call->arguments[1]);
    return result;
}

int handle_destroy_graph(struct call *call)
{
    graph_remove(call->arguments[0]);
    return call_forward(call);
}

static void publish_module(const struct call *call, const char *action, word module)
{
    json_object *event = json_object_new_object();
    json_set_text(event, "action", action);
    json_set_hex(event, "module", module);
    json_set_text(event, "call", call->hook->name);
    events_publish("module", event);
}

/* A library is loaded into no context, so that takes long only to compile. */
int handle_load(struct call *call)
{
    if (call->hook->kind == HOOK_LOAD)
        call_waits_for_context(call, driver_context(), false);
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        publish_module(call, "loaded", call_output(call));
    return result;
}

int handle_unload(struct call *call)
{
    call_waits_for_context(call, driver_context(), false);
    int result = call_forward(call);
    kernels_forget_handles();
    if (result == DRIVER_SUCCESS)
        publish_module(call, "unloaded", call->arguments[0]);
    return result;
}
