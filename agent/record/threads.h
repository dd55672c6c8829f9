/* What the agent knows about each of the program's threads. A record is written by its thread
 * alone and read by any. It is never freed: when its thread ends, a new one carries it on. */
#pragma once

#include "agent/record/journal.h"
#include "agent/record/stamp.h"
#include "agent/runtime/driver.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "snapshot/snapshot.h"

enum {
    THREAD_STREAM_CACHE = 32,
    THREAD_KERNEL_CACHE = 256, /* pairs */
};

/* A copy of what a routine launch needs of a `struct kernel`. */
struct cached_kernel {
    word handle;
    struct kernel *kernel;
    const char *name;
    uint32_t weight;
    bool routine;
};

/* A handle hashes to a pair of places in `entries`. Those are given out in order of first use, so
 * that one step's kernels lie together, and not each in a cache line of its own. */
struct kernel_cache {
    uint16_t places[THREAD_KERNEL_CACHE][2];                   /* the newer first; 0 for none */
    struct cached_kernel entries[1 + 2 * THREAD_KERNEL_CACHE]; /* the first stays empty */
    uint16_t last_place;
};

/* What every launch touches comes first, and fills two cache lines. Not aligned to a page: with
 * this and a stream's record at the start of theirs, a hook takes a quarter longer on a Xeon. */
struct thread {
    _Atomic uint32_t id; /* 0 while the record is free */
    atomic_bool held;
    atomic_bool in_driver;    /* see quiet.h */
    bool standby;             /* throughout `era` */
    uint8_t share;            /* where it counts its work in any stream; see streams.h */
    const char *_Atomic call; /* NULL outside the hooks */
    _Atomic int64_t since;
    _Atomic word stream;
    uint64_t era; /* the one in which its calls may be routine */
    struct stream *last_stream;
    word last_handle;
    struct stamp stamp;
    struct journal launches;

    struct thread *next;
    uint64_t kernel_epoch;
    _Atomic word event;
    _Atomic int64_t admitted; /* to the driver, by the last hook that may have waited first */
    struct ring waits;
    uint64_t published; /* launches sent to subscribers; the server thread's */

    struct stream *streams[THREAD_STREAM_CACHE];
    _Alignas(CACHE_LINE) struct kernel_cache kernels;
};

extern THREAD_LOCAL struct thread *this_thread;

/* NULL when out of memory, or with over 4,096 threads. */
struct thread *thread_adopt(void);

static inline struct thread *thread_current(void)
{
    return this_thread ? this_thread : thread_adopt();
}

/* A routine call leaves `inside_agent` alone, and shows in `call`. Always inlined, since dlsym's
 * hook asks before a sanitizer is ready. */
__attribute__((always_inline)) static inline bool thread_is_inside_agent(void)
{
    return inside_agent || (this_thread && this_thread->call);
}

/* A store that costs no more than a plain one. */
#define thread_note(place, value) atomic_store_explicit((place), (value), memory_order_release)

/* Once `since` is set. */
static inline void thread_enter(struct thread *thread, const char *call, word stream)
{
    thread_note(&thread->stream, stream);
    thread_note(&thread->call, call);
}

static inline void thread_leave(struct thread *thread)
{
    thread_note(&thread->call, NULL);
}

static inline size_t handle_hash(word handle)
{
    enum {
        WELL_MIXED_BITS = 40
    };
    return (size_t)(handle * UINT64_C(0x9e3779b97f4a7c15) >> WELL_MIXED_BITS);
}

/* The list of all records, through `next`. */
struct thread *threads_first(void);

/* Adds the threads that are inside a call. */
void threads_describe(struct snapshot *snapshot);
