/* Copies and memsets, and which of the driver's queues each is sure to take room in
 * (docs/driver.md). */
#include "agent/gate/gate.h"
#include "agent/hooks/handlers.h"
#include "agent/hooks/submission.h"
#include "agent/queue/markers.h"
#include "base/clock.h"

/* The arguments of a plain copy. */
enum {
    DESTINATION,
    SOURCE,
    SIZE,
};

/* CUmemorytype */
enum {
    MEMORY_PAGEABLE = 0,
    MEMORY_DEVICE = 2,
};

/* Uploads this small travel in the kernels' queue, and pinned ones this large do not. */
enum {
    INLINE_PINNED_LIMIT = 1024,
    LARGE_PINNED = 4096,
    INLINE_PAGEABLE_LIMIT = 64 << 10,
};

static unsigned memory_type(word address)
{
    int attribute = DRIVER_POINTER_MEMORY_TYPE;
    unsigned type = MEMORY_PAGEABLE;
    void *output = &type;
    driver.pointer_attributes(1, &attribute, &output, address);
    return type;
}

/* Any copy may wait for its stream, as those to pageable memory do. */
static int copy(struct call *call, struct work work)
{
    struct submission submission = {.work = work};
    if (!submission_begin(call, call_stream(call), &submission))
        return call_forward(call);
    call_waits_for_stream(call, call->thread->stream, UINT64_MAX, false);
    unsigned faults = gate_faults_delivered();
    int result = submission_end(call, &submission);
    if (call->hook->stream != NO_STREAM)
        return result;
    if (submission.stream && work.load[LOAD_DOWNLOADS]) {
        int64_t now = clock_now();
        struct stream_point end = {submission.position, submission.stream->launches};
        stream_reached(submission.stream, end, now);
        markers_note_wait(now - call->thread->record->since);
    }
    return call_confirm(call, result, faults);
}

int handle_copy(struct call *call)
{
    return copy(call, (struct work){.copies = true});
}

int handle_upload(struct call *call)
{
    size_t size = call->arguments[SIZE];
    if (size <= INLINE_PINNED_LIMIT)
        return copy(call, (struct work){.load[LOAD_ENTRIES] = size != 0});
    if (size <= INLINE_PAGEABLE_LIMIT && memory_type(call->arguments[SOURCE]) == MEMORY_PAGEABLE)
        return copy(call,
                    (struct work){.load = {[LOAD_ENTRIES] = 1, [LOAD_BYTES] = (uint32_t)size}});
    return copy(call, (struct work){.load[LOAD_UPLOADS] = size >= LARGE_PINNED, .copies = true});
}

int handle_download(struct call *call)
{
    bool copies = call->arguments[SIZE];
    return copy(call, (struct work){.load[LOAD_DOWNLOADS] = copies, .copies = copies});
}

/* One between two GPUs takes a copy engine. */
int handle_device_copy(struct call *call)
{
    bool copies = call->arguments[SIZE];
    return copy(call, (struct work){.load[LOAD_ENTRIES] = copies && !streams_span_contexts(),
                                    .copies = copies});
}

int handle_any_copy(struct call *call)
{
    bool from_device = memory_type(call->arguments[SOURCE]) == MEMORY_DEVICE;
    if (memory_type(call->arguments[DESTINATION]) == MEMORY_DEVICE)
        return from_device ? handle_device_copy(call) : handle_upload(call);
    return from_device ? handle_download(call) : handle_copy(call);
}

int handle_memset(struct call *call)
{
    enum {
        COUNT = 2,
        WIDTH = 3,
        HEIGHT = 4
    };
    const word *a = call->arguments;
    bool is_empty = call->hook->arity > HEIGHT ? !a[WIDTH] || !a[HEIGHT] : !a[COUNT];
    return submit(call, &(struct submission){.work.load[LOAD_ENTRIES] = !is_empty});
}
