#include "agent/record/history.h"

#include "agent/runtime/settings.h"
#include "agent/stacks/launch_stacks.h"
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
RARE static bool has_wait_room(struct ring *ring)
{
    if (!ring->records) {
        ring->records = calloc(WAITS_KEPT, sizeof(struct wait));
        ring->capacity = WAITS_KEPT;
    }
    return ring->records;
}

static bool has_journal(struct thread *thread)
{
    static atomic_uint journals;
    return journal_is_open(&thread->launches) ||
           journal_open(&thread->launches,
                        journals++ < LONG_HISTORIES ? HISTORY_LAUNCHES : SHORT_HISTORY);
}

void history_add_launch(struct thread *thread, struct launch_call call, const struct stream *stream,
                        const struct work *work)
{
    call.stack = settings.launch_stacks ? stack_capture() : NULL;
    if (has_journal(thread))
        journal_add(&thread->launches, call, stream, thread->since,
                    stream_end(stream).position + work->weight);
}

void history_add_wait(struct thread *thread, const char *call, struct wait *wait,
                      const struct stream *stream)
{
    if (!stream || !has_wait_room(&thread->waits))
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
        int64_t last = journal_last_time(&thread->launches);
        totals.launches += journal_count(&thread->launches);
        totals.last = MAXIMUM(totals.last, last);
    }
    return totals;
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
        journal_read(&thread->launches, journal_count(&thread->launches), limit, launches);
    keep_newest(launches, limit);
}

uint64_t history_unpublished(size_t limit, launch_list *launches)
{
    uint64_t made = 0;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint64_t written = journal_count(&thread->launches);
        journal_read(&thread->launches, written, MINIMUM(written - thread->published, limit),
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
        journal_read(&thread->launches, thread->published, limit, launches);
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
