#include "agent/host/history.h"

#include "agent/host/stacks.h"
#include "agent/settings.h"
#include "base/scope.h"

enum {
    LONG_HISTORIES = 8,
    SHORT_HISTORY = 256,
    WAITS_KEPT = 1024,
    NEWEST_DESCRIBED = 64,
    /* The launch that runs is among those up to a stream's first pending marker, the last of
     * which may be a heavy graph. */
    UNFINISHED_WINDOW = STREAM_BRISK + QUEUE_HEAVIEST,
    DESCRIBED_LIMIT = 1024,
};

/* The ring's fields are published by its first record. */
RARE static bool has_room(struct ring *ring, uint32_t capacity, size_t size)
{
    if (!ring->records) {
        ring->records = calloc(capacity, size);
        ring->capacity = capacity;
    }
    return ring->records;
}

static bool has_launch_room(struct ring *ring)
{
    static atomic_uint histories;
    if (ring->records)
        return true;
    bool is_long = histories++ < LONG_HISTORIES;
    if (!has_room(ring, is_long ? HISTORY_LAUNCHES : SHORT_HISTORY, sizeof(struct launch)))
        return false;
    /* In a virtual machine, the first touch of a page costs twice as much as the hooks of the
     * launches that fill it. The thread's first launch is slow anyway. */
    if (is_long)
        explicit_bzero(ring->records, HISTORY_LAUNCHES * sizeof(struct launch));
    return true;
}

static void set_dim3(struct dim3 *size, const word *words)
{
    ring_set(size->x, (uint32_t)words[0]);
    ring_set(size->y, (uint32_t)words[1]);
    ring_set(size->z, (uint32_t)words[2]);
}

void history_push_launch(struct thread *thread, struct launch_call call,
                         const struct stream *stream, uint64_t position)
{
    struct launch *launch = ring_begin(&thread->launches, sizeof *launch);
    ring_set(launch->call, call.name);
    ring_set(launch->kernel, call.kernel);
    ring_set(launch->handle, call.words[LAUNCH_FUNCTION]);
    ring_set(launch->stream_handle, call.stream_handle);
    set_dim3(&launch->grid, &call.words[LAUNCH_GRID]);
    set_dim3(&launch->block, &call.words[LAUNCH_BLOCK]);
    ring_set(launch->shared_bytes, (uint32_t)call.words[LAUNCH_SHARED_BYTES]);
    ring_set(launch->thread, thread->id);
    ring_set(launch->sequence, ++thread->sequence);
    ring_set(launch->time, thread->since);
    ring_set(launch->stream, stream);
    ring_set(launch->position, position);
    ring_set(launch->stack, call.stack);
    ring_commit(&thread->launches);
}

void history_add_launch(struct thread *thread, struct launch_call call, const struct stream *stream,
                        const struct work *work)
{
    call.stack = settings.launch_stacks ? stack_capture() : NULL;
    if (has_launch_room(&thread->launches))
        history_push_launch(thread, call, stream, stream_end(stream).position + work->weight);
}

RARE void history_reject_launch(struct thread *thread)
{
    const struct ring *ring = &thread->launches;
    if (!ring->written)
        return;
    struct launch *launch = ring_slot(ring, ring->written - 1, sizeof *launch);
    ring_set(launch->position, 0);
}

void history_add_wait(struct thread *thread, const char *call, struct wait *wait,
                      const struct stream *stream)
{
    if (!stream || !has_room(&thread->waits, WAITS_KEPT, sizeof *wait))
        return;
    wait->thread = thread->id;
    wait->call = call;
    wait->time = thread->since;
    wait->stream = stream;
    wait->position = stream_submitted(stream);
    ring_push(&thread->waits, wait, sizeof *wait);
}

struct history_totals history_totals(void)
{
    struct history_totals totals = {0};
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint64_t written = thread->launches.written;
        struct launch launch;
        totals.launches += written;
        if (written && ring_read(&thread->launches, written - 1, &launch, sizeof launch))
            totals.last = MAXIMUM(totals.last, launch.time);
    }
    return totals;
}

/* Appends those of the records before number `end` that are still there: at most `limit`. */
static void read_launches(const struct ring *ring, uint64_t end, uint64_t limit, launch_list *list)
{
    limit = end ? MINIMUM(MINIMUM(limit, end), ring->capacity) : 0;
    for (uint64_t number = end - limit; number < end; number++) {
        struct launch launch;
        if (ring_read(ring, number, &launch, sizeof launch))
            (void)vector_append(list, launch);
    }
}

static int by_time(const void *left, const void *right)
{
    const struct launch *a = left;
    const struct launch *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void keep_newest(launch_list *list, size_t limit)
{
    if (!list->count)
        return;
    qsort(list->items, list->count, sizeof *list->items, by_time);
    size_t kept = MINIMUM(list->count, limit);
    memmove(list->items, list->items + list->count - kept, kept * sizeof *list->items);
    list->count = kept;
}

void history_recent(size_t limit, launch_list *launches)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        read_launches(&thread->launches, thread->launches.written, limit, launches);
    keep_newest(launches, limit);
}

uint64_t history_unpublished(size_t limit, launch_list *launches)
{
    uint64_t made = 0;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint64_t written = thread->launches.written;
        read_launches(&thread->launches, written, MINIMUM(written - thread->published, limit),
                      launches);
        made += written - thread->published;
        thread->published = written;
    }
    keep_newest(launches, limit);
    return made - launches->count;
}

void history_published(size_t limit, launch_list *launches)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        read_launches(&thread->launches, thread->published, limit, launches);
    keep_newest(launches, limit);
}

static bool is_finished(const struct launch *launch)
{
    return launch->position <= (launch->stream ? launch->stream->completed : 0);
}

static void copy_launch(const struct launch *launch, struct snapshot *snapshot)
{
    struct snapshot_launch *copy = vector_push(&snapshot->launches);
    if (!copy)
        return;
    *copy = (struct snapshot_launch){
        .sequence = launch->sequence,
        .time = clock_to_wall(launch->time),
        .thread = launch->thread,
        .call = strdup(launch->call),
        .kernel = launch->kernel ? strdup(launch->kernel) : NULL,
        .handle = launch->handle,
        .stream = launch->stream_handle,
        .grid = launch->grid,
        .block = launch->block,
        .shared_bytes = launch->shared_bytes,
        .finished = is_finished(launch),
    };
    if (launch->stack)
        stack_describe(launch->stack, copy);
}

void history_copy_launches(const launch_list *launches, struct snapshot *snapshot)
{
    vector_each (launch, launches)
        copy_launch(launch, snapshot);
}

static bool may_be_running(const struct launch *launch)
{
    return launch->stream && !is_finished(launch) &&
           launch->position <= launch->stream->completed + UNFINISHED_WINDOW;
}

static void describe_launches(struct snapshot *snapshot)
{
    launch_list all = {0};
    history_recent(SIZE_MAX, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (all.count - i <= NEWEST_DESCRIBED ||
            (snapshot->launches.count < DESCRIBED_LIMIT && may_be_running(&all.items[i])))
            copy_launch(&all.items[i], snapshot);
    }
    vector_deinit(&all);
}

static void describe_waits(const struct ring *ring, struct snapshot *snapshot)
{
    uint64_t written = ring->written;
    for (uint64_t number = written ? ring_oldest(ring) : 0; number < written; number++) {
        struct wait wait;
        if (!ring_read(ring, number, &wait, sizeof wait) ||
            wait.position <= wait.stream->completed || snapshot->waits.count >= DESCRIBED_LIMIT)
            continue;
        struct snapshot_wait *copy = vector_push(&snapshot->waits);
        if (!copy)
            return;
        *copy = (struct snapshot_wait){
            .kind = wait.kind,
            .call = strdup(wait.call),
            .time = clock_to_wall(wait.time),
            .thread = wait.thread,
            .stream = wait.stream->handle,
            .address = wait.address,
            .width = wait.width,
            .flags = wait.flags,
            .wanted = wait.wanted,
            .source_stream = wait.source_stream,
        };
    }
}

void history_describe(struct snapshot *snapshot)
{
    describe_launches(snapshot);
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        describe_waits(&thread->waits, snapshot);
}

void history_describe_progress(struct snapshot *snapshot)
{
    launch_list all = {0};
    history_recent(SIZE_MAX, &all);
    for (size_t i = all.count; i-- > 0 && clock_to_wall(all.items[i].time) > snapshot->time;) {
        if (all.items[i].position && is_finished(&all.items[i])) {
            copy_launch(&all.items[i], snapshot);
            break;
        }
    }
    vector_deinit(&all);
}
