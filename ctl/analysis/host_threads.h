/* Which host thread matters, what it waits for, and where it is in the user's code. Results are
 * borrowed from the snapshot. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* What a thread waits for. Its `activity` says the rest. */
struct host_wait {
    const struct snapshot *snapshot;
    const struct snapshot_thread *thread; /* NULL when there is none: the rest is then empty */
    const struct snapshot_call *call;     /* the CUDA call that it is in, or NULL */
    enum {
        HOST_WAIT_PLAIN,
        HOST_WAIT_BATCH,    /* from a PyTorch DataLoader */
        HOST_WAIT_BACKWARD, /* for autograd's threads */
        HOST_WAIT_FUTURE,   /* which a pool's task is only taken to be for */
        HOST_WAIT_SHUTDOWN, /* at Python's end, for any of its threads that is not a daemon */
        HOST_WAIT_CALLBACK, /* its call cannot return before `callback` has */
    } purpose;
    const struct snapshot_wait *callback;
    /* Whom it waits for, where that is known: the owner of a mutex or of the GIL, the thread that
     * it joins, a child's main thread, or the one that is busy with its `purpose`. */
    const struct snapshot_thread *other;
};

/* `thread` may be NULL. */
struct host_wait host_wait_of(const struct snapshot *snapshot,
                              const struct snapshot_thread *thread);

/* The thread that drives the GPU, whose line says where the job is. May be NULL. */
const struct snapshot_thread *host_leading_thread(const struct snapshot *snapshot);

enum {
    HOST_CHAIN_LIMIT = 8
};

/* Each thread waits for the next. */
struct host_chain {
    size_t count;
    struct host_wait waits[HOST_CHAIN_LIMIT];
};

/* From `thread`, which may be NULL, until a thread waits for none that is known or listed. */
struct host_chain host_chain_from(const struct snapshot *snapshot,
                                  const struct snapshot_thread *thread);

/* The user's next frame outward of `frame`, or with NULL the innermost; NULL when there is no
 * more. What a forked worker has inherited from its parent's stack is not its own. */
const struct snapshot_frame *host_user_frame(const struct snapshot_thread *thread,
                                             const struct snapshot_frame *frame);

/* The library's function that says best what the user's innermost line is doing, or NULL. */
const struct snapshot_frame *host_library_frame(const struct snapshot_thread *thread);

/* NULL for a thread that is not in Python. */
const struct snapshot_frame *host_python_frame(const struct snapshot_thread *thread);

/* The path of a Python frame from its installed package's name on, or NULL. */
const char *host_package(const struct snapshot_frame *frame);

bool host_is_loader_worker(const struct snapshot_thread *thread);

/* Whether the Python lock that it waits on belongs to an event, a queue or a condition. */
bool host_awaits_signal(const struct snapshot_thread *thread);
