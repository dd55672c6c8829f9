/* The calls by which the program waits for its work, or learns that it has run. */
#include "agent/hooks/handlers.h"
#include "agent/queue/event_places.h"
#include "agent/queue/markers.h"
#include "base/clock.h"

static void note_reached(const struct call *call, struct stream *stream, struct stream_point point)
{
    if (point.position <= stream->record->completed)
        return;
    /* A query says only that it has run by now. */
    int64_t since = call->thread->record->since;
    stream_reached(stream, point, call->thread->waits_for ? since : 0);
    markers_note_wait(clock_now() - since);
}

static int observe(struct call *call, struct stream *stream, struct stream_point point)
{
    int result = call_observe(call);
    if (result == DRIVER_SUCCESS && stream)
        note_reached(call, stream, point);
    else if (result == DRIVER_NOT_READY && stream)
        stream_has_not_reached(stream, point.position, call->thread->record->since);
    return result;
}

int handle_stream_done(struct call *call)
{
    struct stream *stream = stream_find(call->thread, call_stream(call), false);
    if (call->hook->kind == HOOK_AWAIT_STREAM)
        call_waits_for_stream(call, stream ? store_offset(stream->record) : 0, UINT64_MAX, true);
    return observe(call, stream, stream ? stream_end(stream) : (struct stream_point){0});
}

int handle_event_done(struct call *call)
{
    struct event_place place = event_place_of(call->arguments[0]);
    store_note(&call->thread->record->event, call->arguments[0]);
    if (call->hook->kind == HOOK_AWAIT_EVENT)
        call_waits_for_stream(call, place.stream ? store_offset(place.stream->record) : 0,
                              place.point.position, true);
    int result = observe(call, place.stream, place.point);
    store_note(&call->thread->record->event, 0);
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
        if (stream_is_in(stream, context) && stream_is_busy(stream)) {
            busy[count].stream = stream;
            busy[count++].point = stream_end(stream);
        }
    }
    call_waits_for_context(call, context, true);
    int result = call_observe(call);
    for (size_t i = 0; result == DRIVER_SUCCESS && i < count; i++)
        note_reached(call, busy[i].stream, busy[i].point);
    return result;
}
