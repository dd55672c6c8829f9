/* How much work each stream may still have queued. Records are never freed. Any thread, unless a
 * function takes one. */
#pragma once

#include "agent/queue/words.h"
#include "agent/record/threads.h"

/* What a call can take in the driver, each of which fills by itself (docs/driver.md). */
enum load {
    LOAD_ENTRIES, /* of the kernels' queue */
    LOAD_BYTES,   /* likewise */
    LOAD_UPLOADS, /* entries of the copy engines' queues */
    LOAD_DOWNLOADS,
    LOAD_KINDS,
};

/* One call's demand on a stream. */
struct work {
    uint32_t load[LOAD_KINDS]; /* what it takes for certain */
    uint32_t launches;         /* 1 for a kernel, 2 for a graph: only "more than one" matters */
    bool only_orders;          /* an event's record, or a wait for one that has a known place */
    bool overlaps;             /* a programmatic dependent launch */
    bool begins_elsewhere;     /* a graph whose first node is no kernel */
    bool copies;
    bool calls_host;
    bool collective; /* one of NCCL's kernels, or a graph with its operations */
    bool ignored;    /* a kernel that --ignore names */
};

static inline bool work_takes_room(const struct work *work)
{
    bool any = false;
    for (size_t kind = 0; kind < LOAD_KINDS; kind++)
        any |= work->load[kind] != 0;
    return any;
}

/* Where a stream's last entry is. A marker would take the same queue. */
enum stream_tail {
    TAIL_KERNELS,
    TAIL_COPY,        /* its last call is a copy, which may have gone to a copy engine */
    TAIL_BEHIND_COPY, /* calls that take no entry have followed that */
};

struct stream_point {
    uint64_t position;
    uint64_t launches;
};

enum stream_life {
    STREAM_FREE,
    STREAM_LIVE,
    STREAM_DESTROYED, /* its work may still be running */
};

enum {
    MARKER_SPACING = 64, /* calls */
    MARKER_LIMIT = 128,  /* pending in one stream */
};

/* See markers.h. */
struct marker {
    _Atomic uint64_t position;
    _Atomic uint64_t launches;
    _Atomic int64_t time;
    _Atomic uint64_t load[LOAD_KINDS];
};

struct stream {
    struct record_stream *record;
    _Atomic uint64_t work_end; /* the position of its last call that does more than order */
    _Atomic uint64_t launches;
    _Atomic uint64_t marker_due; /* the position */
    _Atomic int64_t latest;      /* the time of that last call */
    _Atomic enum stream_life life;
    _Atomic enum stream_tail tail;
    _Atomic uint32_t owner;   /* the thread, for a per-thread stream; else 0 */
    atomic_bool ends_in_host; /* no GPU work has followed its last host function */
    atomic_bool blocking;     /* it is ordered with the legacy default stream */
    atomic_bool capturing;    /* a capture began here */
    atomic_bool closing;      /* it or its context is being destroyed: no driver call may name it */
    atomic_bool seeks_word;   /* it was first used while another context was current */
    atomic_bool nearly_full;  /* pacing looks at each call */
    _Atomic uint64_t load[LOAD_KINDS];

    struct stream *next;
    uint32_t index;
    atomic_int device;           /* -1 when unknown */
    _Atomic word parent;         /* its context, or for a green context's stream the primary one */
    atomic_bool captures_to_cig; /* which the driver may not report as a capture */
    _Atomic uint64_t completed_launches;
    _Atomic int64_t noticed; /* when it last moved, at the latest */
    _Atomic uint64_t ignored_until;
    _Atomic uint64_t host_runs; /* runs of host functions that have not begun */
    _Atomic uint64_t
        let_through_at;       /* `completed` plus 1, when pacing gave up holding its callers */
    _Atomic uint64_t barrier; /* `completed` plus 1, when it had work at an attach */

    _Atomic word end_event;    /* lives as long as `parent`, and serves each stream of the record */
    atomic_bool ends_at_event; /* it was destroyed, and `end_event` follows its last work */

    _Atomic uint64_t *_Atomic word;        /* NULL: its markers are never written */
    _Atomic uint64_t *_Atomic launch_word; /* the next one, where each launch has its own write */
    _Atomic word device_word;
    atomic_flag marking;
    _Atomic uint64_t markers_placed;
    _Atomic uint64_t markers_passed;
    struct marker markers[MARKER_LIMIT];
};

/* The record for a handle as the calling thread means it, or NULL: when there is none and `create`
 * is false, or with over 1,024 streams. */
struct stream *stream_find(const struct thread *thread, word handle, bool create);

/* For one that `seeks_word`, by the thread that holds `marking`. */
void stream_seek_word(struct stream *stream);

/* The list of all records, through `next`; and whether some work has had to go without one. */
struct stream *streams_first(void);
bool streams_are_all_known(void);
void streams_note_unknown(void);

/* Whether more than one context has had a stream. */
bool streams_span_contexts(void);

/* A primary context includes its green ones. */
static inline bool stream_is_in(const struct stream *stream, word context)
{
    return stream->record->context == context || stream->parent == context;
}

static inline bool stream_is_busy(const struct stream *stream)
{
    uint64_t completed = stream->record->completed;
    return stream->record->submitted != completed;
}

static inline bool stream_runs_ignored_kernel(const struct stream *stream)
{
    return stream->record->completed < stream->ignored_until;
}

/* Whether it may still have something to run, other than events. */
static inline bool stream_has_work(const struct stream *stream)
{
    return stream->work_end > stream->record->completed;
}

/* After the driver has taken the work, so that a query that finds the stream idle covers all that
 * was counted before it. Returns its position. */
uint64_t stream_count(struct stream *stream, const struct work *work, int64_t time);

struct stream_point stream_end(const struct stream *stream);

/* It got there at `earliest` or later. Returns whether that is news. */
bool stream_reached(struct stream *stream, struct stream_point point, int64_t earliest);

/* It had not got to `position` at `time`. The nearest such place is kept while it is fresh. */
void stream_has_not_reached(struct stream *stream, uint64_t position, int64_t time);

/* One from cuCtxCreate, which a primary context's end leaves alone. */
void streams_note_plain_context(word context);

/* Around the destruction of `context`, or with 0 the primary one on `device`. */
void streams_begin_closing(word context, int device);
void streams_end_closing(word context, int device, bool destroyed);

/* When a green context has ended. Its streams' work may still run, in the primary context. */
void streams_leave_green(word context);

/* While any capture is open, the agent asks the driver about no other thread's stream. `stream`
 * may be NULL. */
void stream_set_capturing(struct stream *stream, bool capturing);
extern atomic_uint streams_captures;
bool stream_joins_a_capture(word handle);

/* Whether work sent to `handle` now would be recorded into a graph instead of run. */
static inline bool stream_is_capturing(word handle)
{
    return streams_captures && stream_joins_a_capture(handle);
}
