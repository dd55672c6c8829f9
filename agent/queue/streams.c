#include "agent/queue/streams.h"

#include "agent/runtime/era.h"
#include "base/scope.h"

enum {
    STREAM_LIMIT = 1024
};

LAUNCH_DATA atomic_uint streams_captures;
LAUNCH_DATA atomic_int streams_copying;

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t capture_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct stream *_Atomic first;
LAUNCH_DATA static atomic_size_t count;

/* The default streams' handles mean another stream in each context. */
struct stream_key {
    word handle;
    word context;
    uint32_t owner;
};

struct stream *streams_first(void)
{
    return first;
}

size_t streams_count(void)
{
    return count;
}

static void set_copies(struct stream *stream, bool copies)
{
    if (stream->copies != copies && atomic_exchange(&stream->copies, copies) != copies)
        streams_copying += copies ? 1 : -1;
}

static bool has_key(const struct stream *stream, struct stream_key key)
{
    if (SELDOM(stream->life != STREAM_LIVE) || SELDOM(stream->handle != key.handle))
        return false;
    return !key.context || (stream->context == key.context && stream->owner == key.owner);
}

/* An abandoned record with nothing pending keeps its spare events, which suit only its context. */
static bool is_reusable(const struct stream *stream, word context)
{
    return stream->life == STREAM_FREE ||
           (stream->life == STREAM_ABANDONED && stream->context == context &&
            !stream_outstanding(stream));
}

static struct stream *take_record(word context)
{
    for (struct stream *stream = first; stream; stream = stream->next) {
        if (is_reusable(stream, context))
            return stream;
    }
    struct stream *stream = count < STREAM_LIMIT ? aligned_alloc(CACHE_LINE, sizeof *stream) : NULL;
    if (!stream)
        return NULL;
    memset(stream, 0, sizeof *stream);
    pthread_mutex_init(&stream->lock, NULL);
    stream->next = first;
    first = stream;
    count++;
    return stream;
}

RARE static struct stream *search(struct stream_key key)
{
    struct stream *stream = first;
    while (stream && !has_key(stream, key))
        stream = stream->next;
    return stream;
}

RARE static struct stream *add(struct stream_key key)
{
    word current = driver_context();
    word context = key.context;
    if (!context && driver.stream_context(key.handle, &context) != DRIVER_SUCCESS)
        return NULL;
    int device = -1;
    if (context == current)
        driver.context_device(&device);

    LOCKED(&table_lock);
    struct stream *stream = search(key);
    if (stream)
        return stream;
    stream = take_record(context);
    if (!stream)
        return NULL;
    stream->handle = key.handle;
    stream->context = context;
    stream->owner = key.owner;
    stream->device = device;
    stream->checkpoint = 0;
    set_copies(stream, false);
    stream->pace = STREAM_STEADY;
    stream->quick_waits = 0;
    /* A thread may remember the record from an earlier life. */
    era_end();
    stream->life = STREAM_LIVE;
    return stream;
}

/* False for a default stream when the thread has no context. */
static bool make_key(const struct thread *thread, word handle, struct stream_key *key)
{
    *key = (struct stream_key){.handle = handle};
    if (handle > DRIVER_STREAM_PER_THREAD)
        return true;
    key->context = driver_context();
    key->owner = handle == DRIVER_STREAM_PER_THREAD ? thread->id : 0;
    return key->context != 0;
}

LAUNCH_CODE __attribute__((flatten, noinline)) struct stream *stream_find(struct thread *thread,
                                                                          word handle, bool create)
{
    struct stream_key key;
    if (!make_key(thread, handle, &key))
        return NULL;
    struct stream **cached =
        &thread->streams[handle_hash(key.handle ^ key.context) % THREAD_STREAM_CACHE];
    if (!*cached || !has_key(*cached, key))
        *cached = search(key);
    if (!*cached && create)
        *cached = add(key);
    thread->last_stream = *cached;
    thread->last_handle = handle;
    return *cached;
}

struct stream *stream_find_again(struct thread *thread, word handle)
{
    struct stream *stream = thread->last_stream;
    if (SELDOM(!stream) || SELDOM(thread->last_handle != handle) ||
        SELDOM(stream->life != STREAM_LIVE))
        return stream_find(thread, handle, false);
    return stream;
}

void streams_offer_share(struct thread *thread)
{
    LAUNCH_DATA static _Atomic uint8_t next = STREAM_COMMON_SHARE + 1;
    uint8_t share = next;
    if (SELDOM(share < STREAM_SHARES) && thread->share == STREAM_COMMON_SHARE &&
        atomic_compare_exchange_strong(&next, &share, share + 1))
        thread->share = share;
}

static void add_to_share(struct stream *stream, uint8_t share, uint32_t weight)
{
    if (SELDOM(share == STREAM_COMMON_SHARE))
        stream->shares[share] += weight;
    else
        thread_note(&stream->shares[share], stream->shares[share] + weight);
}

void stream_count_from(const struct thread *thread, struct stream *stream, const struct work *work,
                       uint64_t before)
{
    /* Racing threads may lose a launch here; the watchdog's look at the GPU makes up for it. */
    if (work->launches)
        thread_note(&stream->launches, stream->launches + work->launches);
    add_to_share(stream, thread->share, work->weight);
    if (SELDOM(before == stream->completed))
        thread_note(&stream->progress, thread->since);
    if (work->ignored)
        stream->ignored_until = before + work->weight;
    if (SELDOM(work->copies))
        set_copies(stream, true);
    uint8_t last = work->launches == 1 ? STREAM_LAST_KERNEL : STREAM_LAST_OTHER;
    thread_note(&stream->last, work->calls_host ? STREAM_LAST_HOST_FUNCTION : last);
}

void stream_count(const struct thread *thread, struct stream *stream, const struct work *work)
{
    if (stream)
        stream_count_from(thread, stream, work, stream_submitted(stream));
}

struct stream_point stream_end(const struct stream *stream)
{
    return stream ? (struct stream_point){stream_submitted(stream), stream->launches}
                  : (struct stream_point){0};
}

void stream_reached(struct stream *stream, struct stream_point point)
{
    uint64_t completed = stream ? stream->completed : UINT64_MAX;
    while (completed < point.position) {
        if (!atomic_compare_exchange_weak(&stream->completed, &completed, point.position))
            continue;
        thread_note(&stream->completed_launches, point.launches);
        thread_note(&stream->progress, MAXIMUM(stream->progress, stream->seen_busy));
        if (point.position == stream_submitted(stream)) {
            set_copies(stream, false);
            thread_note(&stream->drained, point.position);
            thread_note(&stream->checkpoint, 0);
        }
        return;
    }
}

void streams_thread_ended(uint32_t id)
{
    for (struct stream *stream = first; stream; stream = stream->next) {
        uint8_t live = STREAM_LIVE;
        if (stream->owner == id &&
            atomic_compare_exchange_strong(&stream->life, &live, STREAM_ABANDONED))
            stream_reached(stream, stream_end(stream));
    }
}

void stream_set_capturing(struct stream *stream, bool capturing)
{
    if (stream && atomic_exchange(&stream->capturing, capturing) == capturing)
        return;
    /* A capture on a stream without a record is never known to have ended. */
    if (!capturing) {
        streams_captures -= stream != NULL;
        return;
    }
    streams_captures++;
    era_end();
    pthread_rwlock_wrlock(&capture_lock);
    pthread_rwlock_unlock(&capture_lock);
}

bool streams_exclude_capture(void)
{
    if (streams_captures || pthread_rwlock_tryrdlock(&capture_lock) != 0)
        return false;
    if (!streams_captures)
        return true;
    streams_allow_capture();
    return false;
}

void streams_allow_capture(void)
{
    pthread_rwlock_unlock(&capture_lock);
}

void streams_describe(struct snapshot *snapshot, int64_t since)
{
    for (const struct stream *stream = first; stream; stream = stream->next) {
        uint64_t outstanding = stream_outstanding(stream);
        struct snapshot_stream *entry = outstanding ? vector_push(&snapshot->streams) : NULL;
        if (!entry)
            continue;
        *entry = (struct snapshot_stream){
            .handle = stream->handle,
            .context = stream->context,
            .unfinished = (outstanding + QUEUE_ENTRY - 1) / QUEUE_ENTRY,
            .progress = clock_to_wall(stream->progress),
            .confirmed_busy = stream->seen_busy >= since,
        };
    }
}
