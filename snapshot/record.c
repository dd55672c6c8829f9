#include "snapshot/record.h"

#include <string.h>

#include "base/scope.h"

enum {
    NEWEST_DESCRIBED = 64,
    UNFINISHED_WINDOW =
        256, /* the launch that runs is among those up to the stream's next marker */
    DESCRIBED_LIMIT = 1024,
};

const void *record_at(const struct record *record, record_offset offset, size_t size)
{
    uint32_t used = record->size;
    bool fits = offset && offset % sizeof(uint64_t) == 0 && offset < used && size <= used - offset;
    return fits ? (const char *)record + offset : NULL;
}

const char *record_text(const struct record *record, record_offset offset)
{
    const char *text = record_at(record, offset, 1);
    size_t room = record->size - offset;
    return text && strnlen(text, room) < room ? text : NULL;
}

char *record_copy_text(const struct record *record, record_offset offset)
{
    const char *text = record_text(record, offset);
    return text ? strdup(text) : NULL;
}

int64_t record_wall_time(const struct record *record, int64_t time)
{
    int64_t wall = (int64_t)((uint64_t)time + (uint64_t)record->wall_offset);
    return MAXIMUM(wall, 0);
}

/* False when the item has been overwritten, also halfway through the copy. */
static bool read_item(const struct record *record, const struct record_ring *ring, uint64_t number,
                      void *item, size_t size)
{
    uint32_t capacity = ring->capacity;
    const _Atomic uint64_t *words = record_at(record, ring->items, capacity * size);
    if (!words || !capacity)
        return false;
    words += number % capacity * size / sizeof *words;
    for (size_t i = 0; i < size / sizeof *words; i++) {
        uint64_t value = atomic_load_explicit(&words[i], memory_order_acquire);
        memcpy((char *)item + i * sizeof value, &value, sizeof value);
    }
    return ring->begun - number <= capacity;
}

void record_read_launches(const struct record *record, const struct record_thread *thread,
                          uint64_t end, uint64_t limit, launch_list *launches)
{
    struct record_launch launch;
    for (uint64_t age = 1; age <= MINIMUM(limit, end) &&
                           read_item(record, &thread->launches, end - age, &launch, sizeof launch);
         age++)
        (void)vector_append(launches, launch);
}

static int by_time(const void *left, const void *right)
{
    const struct record_launch *a = left;
    const struct record_launch *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->sequence, b->sequence);
}

void record_keep_newest(launch_list *launches, size_t limit)
{
    if (!launches->count)
        return;
    qsort(launches->items, launches->count, sizeof *launches->items, by_time);
    size_t kept = MINIMUM(launches->count, limit);
    memmove(launches->items, launches->items + launches->count - kept,
            kept * sizeof *launches->items);
    launches->count = kept;
}

void record_recent_launches(const struct record *record, size_t limit, launch_list *launches)
{
    record_each (struct record_thread, thread, record, threads)
        record_read_launches(record, thread, thread->launches.written, limit, launches);
    record_keep_newest(launches, limit);
}

bool record_has_run(const struct record *record, record_offset stream, uint64_t position)
{
    const struct record_stream *found = record_at(record, stream, sizeof *found);
    return position <= (found ? found->completed : 0);
}

void record_pending_waits(const struct record *record, wait_list *waits)
{
    record_each (struct record_thread, thread, record, threads) {
        struct record_wait wait;
        for (uint64_t number = thread->waits.written;
             number-- > 0 && read_item(record, &thread->waits, number, &wait, sizeof wait);) {
            if (!record_has_run(record, wait.stream, wait.position))
                (void)vector_append(waits, wait);
        }
    }
}

struct snapshot_frame record_describe_site(const struct record *record, record_offset site)
{
    const struct record_site *found = record_at(record, site, sizeof *found);
    if (!found || found->origin > SNAPSHOT_ORIGIN_USER)
        return (struct snapshot_frame){0};
    return (struct snapshot_frame){.python = true,
                                   .origin = found->origin,
                                   .function = record_copy_text(record, found->function),
                                   .file = record_copy_text(record, found->file),
                                   .line = found->line,
                                   .backward = found->backward != 0};
}

bool record_has_failed(const struct record *record, record_offset stream, uint64_t position)
{
    const struct record_stream *found = record_at(record, stream, sizeof *found);
    return found && position > found->failed_after && position <= found->failed_until;
}

static bool is_suspect(const struct record *record, const struct record_launch *launch)
{
    const struct record_stream *found = record_at(record, launch->stream, sizeof *found);
    return found && launch->position > found->failed_after &&
           launch->position <= found->suspect_until;
}

static bool has_finished(const struct record *record, record_offset stream, uint64_t position)
{
    return record_has_run(record, stream, position) && !record_has_failed(record, stream, position);
}

void record_describe_launch(const struct record *record, const struct record_launch *launch,
                            struct snapshot *snapshot)
{
    struct snapshot_launch *copy = vector_push(&snapshot->launches);
    if (!copy)
        return;
    *copy = (struct snapshot_launch){
        .sequence = launch->sequence,
        .time = record_wall_time(record, launch->time),
        .thread = launch->thread,
        .call = record_copy_text(record, launch->call),
        .kernel = record_copy_text(record, launch->kernel),
        .handle = launch->handle,
        .stream = launch->stream_handle,
        .stream_id = launch->stream,
        .grid = launch->grid,
        .block = launch->block,
        .shared_bytes = launch->shared_bytes,
        .finished = has_finished(record, launch->stream, launch->position),
        .suspect = is_suspect(record, launch),
        .site = record_describe_site(record, launch->site),
    };
    for (const char *line = record_text(record, launch->stack); line && *line;) {
        size_t length = strcspn(line, "\n");
        (void)vector_append(&copy->stack, strndup(line, length));
        line += length + (line[length] != '\0');
    }
}

void record_describe_calls(const struct record *record, struct snapshot *snapshot)
{
    record_each (struct record_thread, thread, record, threads) {
        record_offset call = thread->call;
        if (call)
            (void)vector_append(&snapshot->calls,
                                (struct snapshot_call){
                                    .thread = thread->id,
                                    .call = record_copy_text(record, call),
                                    .since = record_wall_time(record, thread->since),
                                    .stream = thread->stream,
                                    .event = thread->event,
                                    .held = thread->held,
                                });
    }
}

void record_describe_streams(const struct record *record, int64_t since, struct snapshot *snapshot)
{
    record_each (struct record_stream, stream, record, streams) {
        uint64_t completed = stream->completed;
        uint64_t unfinished = stream->submitted - completed;
        if (unfinished)
            (void)vector_append(&snapshot->streams,
                                (struct snapshot_stream){
                                    .handle = stream->handle,
                                    .context = stream->context,
                                    .unfinished = unfinished,
                                    .progress = record_wall_time(record, stream->progress),
                                    .confirmed_busy = stream->seen_busy >= since,
                                    .id = (uint32_t)((const char *)stream - (const char *)record),
                                });
    }
}

static bool may_be_running(const struct record *record, const struct record_launch *launch)
{
    return launch->stream && !has_finished(record, launch->stream, launch->position) &&
           has_finished(record, launch->stream,
                        launch->position - MINIMUM(launch->position, UNFINISHED_WINDOW));
}

static uint64_t handle_of(const struct record *record, record_offset offset)
{
    const struct record_stream *stream = record_at(record, offset, sizeof *stream);
    return stream ? stream->handle : 0;
}

static int waits_by_time(const void *left, const void *right)
{
    return COMPARE(((const struct record_wait *)left)->time,
                   ((const struct record_wait *)right)->time);
}

static void describe_waits(const struct record *record, struct snapshot *snapshot)
{
    wait_list waits = {0};
    record_pending_waits(record, &waits);
    if (waits.count)
        qsort(waits.items, waits.count, sizeof *waits.items, waits_by_time);
    waits.count = MINIMUM(waits.count, DESCRIBED_LIMIT);
    vector_each (wait, &waits) {
        if (wait->kind <= SNAPSHOT_WAIT_SEMAPHORE)
            (void)vector_append(&snapshot->waits,
                                (struct snapshot_wait){
                                    .kind = wait->kind,
                                    .call = record_copy_text(record, wait->call),
                                    .time = record_wall_time(record, wait->time),
                                    .thread = wait->thread,
                                    .stream = handle_of(record, wait->stream),
                                    .address = wait->address,
                                    .width = MINIMUM(wait->width, sizeof wait->wanted),
                                    .flags = wait->flags,
                                    .wanted = wait->wanted,
                                    .source_stream = handle_of(record, wait->source),
                                    .stream_id = wait->stream,
                                    .source_id = wait->source,
                                });
    }
    vector_deinit(&waits);
}

void record_describe_work(const struct record *record, struct snapshot *snapshot)
{
    launch_list all = {0};
    record_recent_launches(record, SIZE_MAX, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (all.count - i <= NEWEST_DESCRIBED ||
            (snapshot->launches.count < DESCRIBED_LIMIT &&
             (may_be_running(record, &all.items[i]) || is_suspect(record, &all.items[i]))))
            record_describe_launch(record, &all.items[i], snapshot);
    }
    vector_deinit(&all);
    describe_waits(record, snapshot);
}

void record_describe(const struct record *record, int64_t busy_since, struct snapshot *snapshot)
{
    snapshot->sticky_error = record_copy_text(record, record->header.sticky_error);
    record_describe_calls(record, snapshot);
    record_describe_streams(record, busy_since, snapshot);
    record_describe_work(record, snapshot);
}
