/* How much work each stream may still have queued. Records are never freed, and positions only
 * grow, also when a record passes to another stream. Any thread, unless a function takes one. */
#pragma once

#include "agent/record/threads.h"

/* Work is weighed in fractions of an entry of the driver's queue (docs/driver.md). */
enum {
    QUEUE_ENTRY = 16,
    QUEUE_BUDGET = 1000 * QUEUE_ENTRY,
    QUEUE_HEAVIEST = QUEUE_BUDGET / 3, /* the driver took three launches of the heaviest graph */
    QUEUE_HOST_FUNCTION = 19 * QUEUE_ENTRY,
    QUEUE_LAUNCH_BYTES = 1650, /* besides its arguments */
};

/* The queue also has 4 MiB for its 1,024 entries, and data grows by a twenty-fifth in it. */
static inline uint32_t queue_weight_of_bytes(size_t size)
{
    enum {
        BYTES_AN_ENTRY = 4096,
        GROWTH = 25
    };
    size_t weight = (size + size / GROWTH) * QUEUE_ENTRY / BYTES_AN_ENTRY + 1;
    return weight < QUEUE_ENTRY ? QUEUE_ENTRY : (uint32_t)weight;
}

/* One call's demand on a stream. */
struct work {
    uint32_t weight;
    uint32_t launches; /* 1 for a kernel, 2 for a graph: only "more than one" matters */
    bool overlaps;     /* a programmatic dependent launch: nothing may come just before it */
    bool copies;
    bool calls_host;
    bool ignored; /* by the watchdog */
};

struct stream_point {
    uint64_t position;
    uint64_t launches;
};

enum stream_life {
    STREAM_FREE,
    STREAM_LIVE,
    STREAM_ABANDONED, /* destroyed, or its thread has ended; markers may still be pending */
    STREAM_CLOSING,   /* its context is being destroyed: no driver call may name it */
};

/* A marker costs as much as a launch, so they are only as close as the work is slow. The values are
 * their spacing. */
enum stream_pace {
    STREAM_SLOW = 4 * QUEUE_ENTRY, /* it would look stuck between markers further apart */
    STREAM_STEADY = 64 * QUEUE_ENTRY,
    STREAM_BRISK = 320 * QUEUE_ENTRY, /* the calls come fast, and the GPU keeps up with them */
};

/* Work is quick when less than this passes from one marker or synchronization to the next. */
#define STREAM_QUICK (100 * MILLISECOND)

enum stream_last {
    STREAM_LAST_OTHER,
    STREAM_LAST_KERNEL,
    STREAM_LAST_HOST_FUNCTION,
};

/* A locked addition would be a tenth of a hook. So the first two threads to launch a kernel, which
 * in PyTorch run the forward and the backward pass, each count in a share of their own. */
enum {
    STREAM_COMMON_SHARE = 0,
    STREAM_SHARES = 3,
};

/* What every launch touches comes first, and fills one cache line. */
struct stream {
    _Alignas(CACHE_LINE) _Atomic uint64_t shares[STREAM_SHARES]; /* of stream_submitted() */
    _Atomic uint64_t launches;
    _Atomic uint64_t completed;  /* a lower bound */
    _Atomic uint64_t checkpoint; /* work that ends past this takes pacing's slow path */
    _Atomic int64_t latest;      /* the time of the last call that came to add work */
    _Atomic uint8_t life;        /* enum stream_life */
    _Atomic uint8_t last;        /* enum stream_last */

    _Atomic word handle;
    _Atomic word context;
    _Atomic uint32_t owner; /* the thread, for a per-thread stream; else 0 */
    atomic_int device;
    struct stream *next;
    _Atomic uint64_t completed_launches;
    _Atomic uint64_t drained; /* `completed` when it last had nothing queued */
    _Atomic uint64_t ignored_until;
    _Atomic int64_t progress;  /* when it last moved, at the earliest */
    _Atomic int64_t seen_busy; /* when the driver last said that it had work */
    atomic_bool copies;
    atomic_bool capturing; /* a capture began here */
    atomic_bool overrun;   /* pacing has given up holding its callers */
    _Atomic enum stream_pace pace;
    _Atomic uint64_t quick_waits; /* how many of the program's, in a row, found the work quick */

    pthread_mutex_t lock; /* for the rest, and for the agent's driver calls on this stream */
    _Atomic int64_t errand_began; /* see quiet.h */
    struct marker *oldest;
    struct marker *newest;
    struct marker *spare;
    uint32_t pending;
    _Atomic uint64_t marked;          /* the newest marker's position */
    _Atomic uint64_t window_launches; /* `launches` at the oldest pending marker; else 0 */
};

/* The record for a handle as the calling thread means it, or NULL: when there is none and `create`
 * is false, or with over 1,024 streams. Every function here accepts NULL. */
struct stream *stream_find(struct thread *thread, word handle, bool create);

/* The same without `create`. Within an era, the handle that the thread used last is taken to mean
 * what it did, which spares a default stream the question which context is current. */
struct stream *stream_find_again(struct thread *thread, word handle);

/* In a new era, and when another context may have become the thread's current one. */
static inline void stream_forget_last(struct thread *thread)
{
    thread->last_stream = NULL;
}

/* The list of all records, through `next`. */
struct stream *streams_first(void);
size_t streams_count(void);
extern atomic_int streams_copying; /* how many of them have `copies` set */

/* The position at which the work counted so far ends. */
static inline uint64_t stream_submitted(const struct stream *stream)
{
    _Static_assert(STREAM_SHARES == 3, "a loop over atomics is not unrolled");
    return stream->shares[0] + stream->shares[1] + stream->shares[2];
}

static inline uint64_t stream_outstanding(const struct stream *stream)
{
    uint64_t completed = stream->completed;
    return stream_submitted(stream) - completed;
}

/* For a thread that launches a kernel. Gives it a share of its own, if one is left. */
void streams_offer_share(struct thread *thread);

/* After the driver has taken the work, so that a query that finds the stream idle covers all that
 * was counted before it. */
void stream_count(const struct thread *thread, struct stream *stream, const struct work *work);

/* The same after a brief call, for a caller that read stream_submitted() just `before` it. */
void stream_count_from(const struct thread *thread, struct stream *stream, const struct work *work,
                       uint64_t before);

struct stream_point stream_end(const struct stream *stream);
void stream_reached(struct stream *stream, struct stream_point point);

void streams_thread_ended(uint32_t id);

/* While any capture is open, other threads' streams must not be queried. Setting waits for a query
 * that is under way. */
void stream_set_capturing(struct stream *stream, bool capturing);
extern atomic_uint streams_captures;
bool streams_exclude_capture(void);
void streams_allow_capture(void);

/* Whether work sent to `handle` now would be recorded into a graph instead of run. */
static inline bool stream_is_capturing(word handle)
{
    int status = 0;
    return atomic_load_explicit(&streams_captures, memory_order_relaxed) &&
           (driver.stream_capturing(handle, &status) != DRIVER_SUCCESS || status != 0);
}

/* Adds the streams with unfinished work; those seen busy from `since` on count as confirmed. */
void streams_describe(struct snapshot *snapshot, int64_t since);
