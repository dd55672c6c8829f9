#include "agent/queue/markers.h"

#include "agent/gate/quiet.h"
#include "agent/runtime/settings.h"
#include "base/scope.h"

enum {
    RECYCLE_AT = 16, /* pending markers at which finished ones are looked for */
    PENDING_LIMIT = 1024,
};

struct marker {
    struct marker *next;
    word event;
    struct stream_point point;
    int64_t time;
};

LAUNCH_DATA static atomic_bool stopped;

/* Makes the stream's context current until the scope ends. */
struct borrowed_context {
    word before;
    bool switched;
};

static struct borrowed_context borrow_context(const struct stream *stream)
{
    struct borrowed_context borrowed = {.before = driver_context()};
    borrowed.switched = borrowed.before != stream->context;
    if (borrowed.switched)
        driver.context_set(stream->context);
    return borrowed;
}

static void return_context(const struct borrowed_context *borrowed)
{
    if (borrowed->switched)
        driver.context_set(borrowed->before);
}

#define IN_CONTEXT_OF(stream) \
    SCOPED(return_context) struct borrowed_context context_ = borrow_context(stream)

/* After a sticky error nothing more will run, so every error counts as the end of the work. */
static bool is_finished(int result)
{
    return result != DRIVER_NOT_READY;
}

static void retire_oldest(struct stream *stream)
{
    struct marker *marker = stream->oldest;
    stream->oldest = marker->next;
    if (!stream->oldest)
        stream->newest = NULL;
    stream->pending--;
    marker->next = stream->spare;
    stream->spare = marker;
}

static void retire_reached(struct stream *stream)
{
    while (stream->oldest && stream->oldest->point.position <= stream->completed)
        retire_oldest(stream);
    stream->window_launches = stream->oldest ? stream->oldest->point.launches : 0;
}

static bool check_marker(struct stream *stream, const struct marker *marker)
{
    if (!is_finished(driver.event_query(marker->event)))
        return false;
    stream->progress = MAXIMUM(stream->progress, marker->time);
    stream_reached(stream, marker->point);
    /* The GPU keeps up again. */
    if (marker == stream->newest && stream->pending >= RECYCLE_AT && stream->pace == STREAM_SLOW)
        stream->pace = STREAM_STEADY;
    retire_reached(stream);
    return true;
}

/* The newest comes first: while the GPU keeps up, that one query settles them all. */
static void check_markers(struct stream *stream)
{
    retire_reached(stream);
    if (!stream->newest || check_marker(stream, stream->newest))
        return;
    while (stream->oldest != stream->newest && check_marker(stream, stream->oldest))
        continue;
}

static void check(struct stream *stream, bool may_name_stream)
{
    int64_t now = clock_now();
    check_markers(stream);
    struct stream_point end = stream_end(stream);
    if (!stream->oldest && end.position != stream->completed) {
        if (!may_name_stream && stream->life == STREAM_LIVE)
            return;
        if (stream->life != STREAM_LIVE || is_finished(driver.stream_query(stream->handle))) {
            stream_reached(stream, end);
            return;
        }
    }
    if (end.position != stream->completed)
        stream->seen_busy = now;
}

/* Comes before the budget is used up, so that a GPU which keeps up costs one query and no hold. */
static void review(struct stream *stream)
{
    retire_reached(stream);
    bool is_filling = stream_outstanding(stream) + stream->pace > QUEUE_BUDGET;
    if (!stream->newest || (!is_filling && (stream->spare || stream->pending < RECYCLE_AT)))
        return;
    bool is_quick = this_thread->since - stream->newest->time < STREAM_QUICK;
    bool was_slow = stream->pace == STREAM_SLOW;
    DRIVER_RELAXED;
    check_markers(stream);
    if (!was_slow)
        stream->pace = is_quick && !stream->newest ? STREAM_BRISK : STREAM_STEADY;
}

RARE static bool add_spare(struct stream *stream)
{
    if (stream->pending == PENDING_LIMIT)
        return false;
    struct marker *marker = calloc(1, sizeof *marker);
    DRIVER_RELAXED;
    IN_CONTEXT_OF(stream);
    if (marker && driver.event_create(&marker->event, DRIVER_EVENT_NO_TIMING) == DRIVER_SUCCESS)
        stream->spare = marker;
    else
        free(marker);
    return stream->spare;
}

static void place(struct stream *stream)
{
    struct stream_point end = stream_end(stream);
    if (end.position <= MAXIMUM(stream->marked, stream->completed))
        return;
    stream->marked = end.position;
    review(stream);
    if ((!stream->spare && !add_spare(stream)) ||
        driver.event_record(stream->spare->event, stream->handle) != DRIVER_SUCCESS)
        return;
    /* After a kernel, an event without timing shares that kernel's entry. */
    if (stream->last != STREAM_LAST_KERNEL) {
        stream->shares[STREAM_COMMON_SHARE] += QUEUE_ENTRY;
        end.position += QUEUE_ENTRY;
        stream->marked = end.position;
    }
    struct marker *marker = stream->spare;
    stream->spare = marker->next;
    *marker = (struct marker){.event = marker->event, .point = end, .time = this_thread->since};
    *(stream->newest ? &stream->newest->next : &stream->oldest) = marker;
    stream->newest = marker;
    stream->pending++;
    stream->window_launches = stream->oldest->point.launches;
}

/* A thread that finds the lock taken leaves the job to its holder, and never waits for it. */
static bool try_lock(struct stream *stream)
{
    if (pthread_mutex_trylock(&stream->lock) != 0)
        return false;
    if (!stopped && (stream->life == STREAM_LIVE || stream->life == STREAM_ABANDONED) &&
        quiet_begin_errand(stream))
        return true;
    pthread_mutex_unlock(&stream->lock);
    return false;
}

static void unlock(struct stream *stream)
{
    quiet_end_errand(stream);
    pthread_mutex_unlock(&stream->lock);
}

void markers_place(struct stream *stream)
{
    quiet_await_end();
    if (!try_lock(stream))
        return;
    place(stream);
    unlock(stream);
}

void markers_check_own(struct stream *stream)
{
    if (!try_lock(stream))
        return;
    DRIVER_RELAXED;
    check(stream, true);
    unlock(stream);
}

static void check_other(struct stream *stream)
{
    DRIVER_RELAXED;
    IN_CONTEXT_OF(stream);
    check(stream, stream->owner == 0);
}

void markers_check_all(const struct stream *except)
{
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (stream == except || !stream_outstanding(stream) || !streams_exclude_capture())
            continue;
        if (try_lock(stream)) {
            check_other(stream);
            unlock(stream);
        }
        streams_allow_capture();
    }
}

void markers_abandon(struct stream *stream)
{
    bool watch = settings.watchdog && !stopped && !stream_is_capturing(stream->handle) &&
                 stream_outstanding(stream) < QUEUE_BUDGET;
    stream_set_capturing(stream, false);
    LOCKED(&stream->lock);
    if (watch && quiet_begin_errand(stream))
        place(stream);
    else
        stream_reached(stream, stream_end(stream));
    quiet_end_errand(stream);
    stream->life = STREAM_ABANDONED;
}

static bool belongs_to(const struct stream *stream, word context, int device)
{
    return stream->life != STREAM_FREE &&
           (context ? stream->context == context : stream->device == device || stream->device < 0);
}

void markers_close(word context, int device)
{
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        LOCKED(&stream->lock);
        if (belongs_to(stream, context, device))
            stream->life = STREAM_CLOSING;
    }
}

/* The events have gone with their context. */
void markers_forget(word context, int device)
{
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        LOCKED(&stream->lock);
        if (stream->life != STREAM_CLOSING || !belongs_to(stream, context, device))
            continue;
        stream_set_capturing(stream, false);
        stream_reached(stream, stream_end(stream));
        retire_reached(stream);
        while (stream->spare) {
            struct marker *marker = stream->spare;
            stream->spare = marker->next;
            free(marker);
        }
        stream->life = STREAM_FREE;
    }
}

void markers_stop(void)
{
    stopped = true;
    struct timespec deadline = clock_timespec(clock_wall() + SECOND);
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (pthread_mutex_timedlock(&stream->lock, &deadline) == 0)
            pthread_mutex_unlock(&stream->lock);
    }
}
