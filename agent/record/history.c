#include "agent/record/history.h"

#include <string.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
    LONG_HISTORIES = 8,
    SHORT_HISTORY = 256,
    WAITS_KEPT = 1024,
    RING_BYTES_LIMIT = 24 << 20, /* leaves the record room for names and streams */
};

RARE static void open_ring(struct record_ring *ring, uint32_t capacity, size_t size)
{
    static atomic_size_t bytes;
    bytes += capacity * size;
    if (bytes > RING_BYTES_LIMIT)
        return;
    ring->capacity = capacity;
    ring->items = store_offset(store_allocate(capacity * size));
}

static _Atomic uint64_t *slot_of(const struct record_ring *ring, uint64_t number, size_t size)
{
    return (void *)((char *)store + ring->items + (number & (ring->capacity - 1)) * size);
}

static void push(struct record_ring *ring, const void *item, size_t size)
{
    if (!ring->items)
        return;
    uint64_t number = ring->written;
    _Atomic uint64_t *slot = slot_of(ring, number, size);
    store_note(&ring->begun, number + 1);
    for (size_t i = 0; i < size / sizeof *slot; i++) {
        uint64_t value;
        memcpy(&value, (const char *)item + i * sizeof value, sizeof value);
        store_note(&slot[i], value);
    }
    store_note(&ring->written, number + 1);
}

void history_add_launch(struct thread *thread, struct record_launch *launch)
{
    static atomic_uint histories;
    struct record_thread *record = thread->record;
    if (!record->launches.items)
        open_ring(&record->launches,
                  histories++ < LONG_HISTORIES ? HISTORY_LAUNCHES : SHORT_HISTORY, sizeof *launch);
    launch->sequence = ++thread->launches;
    launch->thread = record->id;
    launch->call = record->call;
    launch->time = record->since;
    push(&record->launches, launch, sizeof *launch);
}

void history_add_wait(struct thread *thread, struct record_wait *wait)
{
    struct record_thread *record = thread->record;
    if (!record->waits.items)
        open_ring(&record->waits, WAITS_KEPT, sizeof *wait);
    wait->thread = record->id;
    wait->call = record->call;
    wait->time = record->since;
    push(&record->waits, wait, sizeof *wait);
}

RARE void history_reject_launch(struct thread *thread)
{
    _Static_assert(offsetof(struct record_launch, position) == 0, "it is the first word");
    const struct record_ring *ring = &thread->record->launches;
    if (ring->items)
        store_note(slot_of(ring, ring->written - 1, sizeof(struct record_launch)), 0);
}

struct history_totals history_totals(void)
{
    struct history_totals totals = {0};
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        totals.launches += thread->record->launches.written;
    launch_list newest = {0};
    record_recent_launches(store, 1, &newest);
    totals.last = newest.count ? newest.items->time : 0;
    vector_deinit(&newest);
    return totals;
}

uint64_t history_unpublished(size_t limit, launch_list *launches)
{
    uint64_t made = 0;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint64_t written = thread->record->launches.written;
        record_read_launches(store, thread->record, written,
                             MINIMUM(written - thread->published, limit), launches);
        made += written - thread->published;
        thread->published = written;
    }
    record_keep_newest(launches, limit);
    return made - launches->count;
}

void history_published(size_t limit, launch_list *launches)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next)
        record_read_launches(store, thread->record, thread->published, limit, launches);
    record_keep_newest(launches, limit);
}

void history_describe_launches(const launch_list *launches, struct snapshot *snapshot)
{
    const struct record *record = store_view();
    vector_each (launch, launches)
        record_describe_launch(record, launch, snapshot);
}

void history_describe_progress(struct snapshot *snapshot)
{
    launch_list all = {0};
    record_recent_launches(store, SIZE_MAX, &all);
    for (size_t i = all.count; i-- > 0 && clock_to_wall(all.items[i].time) > snapshot->time;) {
        const struct record_launch *launch = &all.items[i];
        if (launch->position && record_has_run(store, launch->stream, launch->position)) {
            record_describe_launch(store_view(), launch, snapshot);
            break;
        }
    }
    vector_deinit(&all);
}
