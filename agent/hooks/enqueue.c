/* What a stream takes besides launches and copies: events, waits, writes and host functions. */
#include "agent/hooks/handlers.h"
#include "agent/hooks/submission.h"
#include "agent/queue/event_places.h"
#include "agent/queue/green.h"
#include "agent/queue/host_functions.h"
#include "agent/record/history.h"

int handle_enqueue(struct call *call)
{
    return submit(call, &(struct submission){0});
}

int handle_write_value(struct call *call)
{
    return submit(call, &(struct submission){.work.load[LOAD_ENTRIES] = 1});
}

int handle_create_event(struct call *call)
{
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS)
        event_place_set(
            call_output(call),
            (struct event_place){.timed = !(call->arguments[1] & DRIVER_EVENT_NO_TIMING)});
    return result;
}

int handle_destroy_event(struct call *call)
{
    event_place_forget(call->arguments[0]);
    return call_forward(call);
}

int handle_record_event(struct call *call)
{
    word event = call->arguments[0];
    struct event_place place = {.timed = event_place_of(event).timed};
    struct submission submission = {
        .work = {.load[LOAD_ENTRIES] = place.timed, .only_orders = true}};
    bool runs = submission_begin(call, call_stream(call), &submission);
    /* Read before the call, since other threads may add to the stream after the event. */
    if (submission.stream)
        place.point = stream_end(submission.stream);
    int result = runs ? submission_end(call, &submission) : call_forward(call);
    place.stream = submission.stream;
    place.point.position += submission.position == place.point.position + 1;
    if (result == DRIVER_SUCCESS)
        event_place_set(event, place);
    return result;
}

/* Which streams such a call adds to is the driver's secret, so none is counted. That can only make
 * a thread seem to wait for less than it does. */
int handle_order_context(struct call *call)
{
    store_note(&call->thread->stream, 0);
    store_note(&call->thread->adds_work, true);
    return call_forward(call);
}

/* NULL unless there is exactly one. */
static struct stream *only_stream_with_work(word context)
{
    struct stream *found = NULL;
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (!stream_is_in(stream, context) || !stream_has_work(stream))
            continue;
        if (found)
            return NULL;
        found = stream;
    }
    return found;
}

int handle_record_context(struct call *call)
{
    word context = call->arguments[0];
    word event = call->arguments[1];
    if (call->hook->kind == HOOK_RECORD_GREEN)
        context = green_with_handle(context).context;
    struct event_place place = {.stream = only_stream_with_work(context),
                                .timed = event_place_of(event).timed};
    if (place.stream)
        place.point = stream_end(place.stream);
    int result = handle_order_context(call);
    if (result == DRIVER_SUCCESS)
        event_place_set(event, place);
    return result;
}

static void note_wait(const struct call *call, const struct submission *submission,
                      struct record_wait wait)
{
    if (!submission->stream)
        return;
    wait.stream = store_offset(submission->stream->record);
    wait.position = submission->position;
    history_add_wait(call->thread, &wait);
}

static int submit_wait(struct call *call, struct work work, struct record_wait wait)
{
    struct submission submission = {.work = work};
    int result = submit(call, &submission);
    note_wait(call, &submission, wait);
    return result;
}

int handle_wait_event(struct call *call)
{
    struct record_wait wait = {.kind = SNAPSHOT_WAIT_EVENT, .address = call->arguments[1]};
    struct event_place place = event_place_of(wait.address);
    wait.source = place.stream ? store_offset(place.stream->record) : 0;
    wait.source_position = place.point.position;
    return submit_wait(call, (struct work){.only_orders = place.stream}, wait);
}

static struct record_wait value_wait(word address, uint64_t value, uint16_t width, uint32_t flags)
{
    return (struct record_wait){.kind = SNAPSHOT_WAIT_VALUE,
                                .address = address,
                                .wanted = width == sizeof(uint32_t) ? (uint32_t)value : value,
                                .width = width,
                                .flags = flags};
}

static int submit_value_wait(struct call *call, uint16_t width)
{
    const word *a = call->arguments;
    return submit_wait(call, (struct work){.load[LOAD_ENTRIES] = 1},
                       value_wait(a[1], a[2], width, (uint32_t)a[3]));
}

int handle_wait_32(struct call *call)
{
    return submit_value_wait(call, sizeof(uint32_t));
}

int handle_wait_64(struct call *call)
{
    return submit_value_wait(call, sizeof(uint64_t));
}

int handle_wait_batch(struct call *call)
{
    uint32_t count = (uint32_t)call->arguments[1];
    struct submission submission = {.work.load[LOAD_ENTRIES] = count != 0};
    int result = submit(call, &submission);
    const struct batch_operation *operations = call_pointer(call, 2);
    for (uint32_t i = 0; submission.stream && i < count; i++) {
        const struct batch_operation *item = &operations[i];
        uint16_t width = item->operation == BATCH_WAIT_32 ? sizeof(uint32_t) : sizeof(uint64_t);
        if (item->operation == BATCH_WAIT_32 || item->operation == BATCH_WAIT_64)
            note_wait(call, &submission,
                      value_wait(item->address, item->value, width, item->flags));
    }
    return result;
}

int handle_wait_semaphore(struct call *call)
{
    return submit_wait(call, (struct work){0},
                       (struct record_wait){.kind = SNAPSHOT_WAIT_SEMAPHORE});
}

int handle_host_function(struct call *call)
{
    enum {
        FUNCTION = 1,
        DATA = 2
    };
    struct submission submission = {.work.calls_host = true};
    if (!submission_begin(call, call_stream(call), &submission))
        return call_forward(call);
    struct host_function *function = host_function_create(
        call->thread, submission.stream, call_pointer(call, FUNCTION), call_pointer(call, DATA));
    if (function) {
        call->arguments[FUNCTION] = call->hook->kind == HOOK_CALLBACK
                                        ? (word)host_function_run_with_status
                                        : (word)host_function_run;
        call->arguments[DATA] = (word)function;
    }
    int result = submission_end(call, &submission);
    if (result != DRIVER_SUCCESS && function)
        host_function_destroy(function);
    return result;
}
