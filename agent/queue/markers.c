#include "agent/queue/markers.h"

#include "agent/queue/scale.h"
#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/scope.h"

enum {
    BYTE_SPACING = 256 << 10,
    OVERLAP_SPACING = 256,  /* a marker costs such a launch its overlap with the one before */
    GRAPH_MARKER_LIMIT = 8, /* pending; the watchdog tells graphs apart by them */
};

static _Atomic int64_t longest_wait;

void markers_note_wait(int64_t duration)
{
    if (duration > longest_wait)
        longest_wait = duration;
}

int64_t markers_longest_wait(void)
{
    return longest_wait;
}

static uint64_t pending_count(const struct stream *stream)
{
    uint64_t passed = stream->markers_passed;
    uint64_t placed = stream->markers_placed;
    return placed > passed ? placed - passed : 0;
}

const struct marker *marker_pending(const struct stream *stream, uint64_t skipped)
{
    uint64_t number = stream->markers_passed + skipped;
    return number < stream->markers_placed ? &stream->markers[number % MARKER_LIMIT] : NULL;
}

/* With no room for writes, a marker has passed once more has followed it than the queue holds. */
static uint64_t count_passed(const struct stream *stream, uint64_t passed)
{
    const _Atomic uint64_t *written = stream->word;
    if (written)
        return *written;
    while (passed < stream->markers_placed &&
           marker_load_behind(stream, &stream->markers[passed % MARKER_LIMIT], LOAD_ENTRIES) >
               scale_entries())
        passed++;
    return passed;
}

void markers_read(struct stream *stream)
{
    uint64_t passed = stream->markers_passed;
    uint64_t count = count_passed(stream, passed);
    if (count > passed && count <= stream->markers_placed) {
        const struct marker *marker = &stream->markers[(count - 1) % MARKER_LIMIT];
        struct stream_point point = {marker->position, marker->launches};
        int64_t time = marker->time;
        if (atomic_compare_exchange_strong(&stream->markers_passed, &passed, count))
            stream_reached(stream, point, time);
    }
    const _Atomic uint64_t *launch = stream->launch_word;
    if (launch)
        stream_reached(stream, (struct stream_point){*launch, stream->completed_launches}, 0);
    const struct marker *next = stream->word ? marker_pending(stream, 0) : NULL;
    if (next && stream_is_busy(stream)) {
        store_note(&stream->record->seen_busy, clock_now());
        stream_has_not_reached(stream, next->position, stream->record->seen_busy);
    }
}

static void place(struct stream *stream, int64_t time)
{
    struct stream_point end = stream_end(stream);
    uint64_t number = stream->markers_placed;
    struct marker *marker = &stream->markers[number % MARKER_LIMIT];
    store_note(&marker->position, end.position);
    store_note(&marker->launches, end.launches);
    store_note(&marker->time, time);
    for (size_t kind = 0; kind < LOAD_KINDS; kind++)
        store_note(&marker->load[kind], stream->load[kind]);
    if (!stream->word || driver.stream_write(stream->record->handle, stream->device_word,
                                             number + 1, 0) == DRIVER_SUCCESS)
        stream->markers_placed = number + 1;
}

/* A thread that finds another at it leaves the job to that one. */
static void place_alone(struct stream *stream, int64_t time)
{
    if (atomic_flag_test_and_set(&stream->marking))
        return;
    if (stream->seeks_word)
        stream_seek_word(stream);
    markers_read(stream);
    store_note(&stream->marker_due, stream->record->submitted + MARKER_SPACING);
    if (pending_count(stream) < MARKER_LIMIT && stream_is_busy(stream))
        place(stream, time);
    atomic_flag_clear(&stream->marking);
}

static bool leaves_queues_free(const struct stream *stream)
{
    uint32_t busy = 0;
    for (const struct stream *other = streams_first(); other; other = other->next)
        busy +=
            other->life != STREAM_FREE && other->parent == stream->parent && stream_has_work(other);
    return 2 * busy <= settings.connections;
}

/* Until the stream's earlier work has ended, a marker holds up all that is behind it in its queue,
 * which may be what that work waits for. So it goes where the program's own call does the same. */
static bool holds_up_no_more(const struct stream *stream, const struct work *work)
{
    if (stream->tail == TAIL_COPY)
        return true;
    /* These hold up nothing themselves, but some streams have nothing else. */
    if (work->overlaps || work->begins_elsewhere)
        return leaves_queues_free(stream);
    return stream->tail == TAIL_KERNELS && work->load[LOAD_ENTRIES] && !work->only_orders;
}

RARE void marker_place_before(struct stream *stream, const struct work *work, int64_t time)
{
    /* A write between two host functions would take one of the few places that they have. */
    if (work->calls_host || (stream->ends_in_host && !work_takes_room(work)))
        return;
    const struct marker *last = &stream->markers[(stream->markers_placed - 1) % MARKER_LIMIT];
    uint64_t marked = MAXIMUM(last->position, stream->record->completed);
    uint64_t position = stream->record->submitted;
    bool is_due =
        work->overlaps ? position - marked >= OVERLAP_SPACING : position >= stream->marker_due;
    is_due |= marker_load_behind(stream, last, LOAD_BYTES) >= BYTE_SPACING ||
              (work->launches > 1 && settings.watchdog && position > marked &&
               pending_count(stream) < GRAPH_MARKER_LIMIT);
    if (is_due && holds_up_no_more(stream, work))
        place_alone(stream, time);
}

RARE void marker_place_after_launch(struct stream *stream, uint64_t position)
{
    driver.stream_write(stream->record->handle, stream->device_word + sizeof(uint64_t), position,
                        0);
}

void marker_request(struct stream *stream)
{
    if (stream->word && !pending_count(stream))
        stream->marker_due = 0;
}
