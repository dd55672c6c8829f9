/* What the agent knows about each of the program's threads. A thread writes its own, and any may
 * read it. It is never freed: when its thread ends, a new one carries it on. */
#pragma once

#include "agent/record/bookmark.h"
#include "agent/record/store.h"
#include "agent/runtime/driver.h"
#include "agent/runtime/worker.h"
#include "base/table.h"

/* What has to end before the thread's call can return. */
enum thread_wait {
    WAITS_FOR_NOTHING,
    WAITS_FOR_STREAM, /* `stream`, up to `position` */
    WAITS_FOR_CONTEXT,
};

struct thread {
    struct record_thread *record;
    struct thread *next;

    /* For the attach rule. */
    atomic_bool in_driver; /* but for a call that only waits for the GPU */
    atomic_bool adds_work;
    atomic_bool has_queued; /* ever */
    _Atomic enum thread_wait waits_for;
    atomic_bool synchronizes; /* it waits for certain; other calls only if they take long */
    _Atomic word context;
    _Atomic record_offset stream;
    _Atomic uint64_t position;
    _Atomic int64_t admitted; /* to the driver, when it had to wait first */

    struct stack_bookmark bookmark; /* while its call may wait */

    /* The thread's own. */
    int64_t exact_times_used; /* see read_time() */
    uint64_t launches;
    struct table kernels; /* by handle */
    uint64_t kernels_epoch;

    uint64_t published; /* launches sent to subscribers; the server thread's */
};

extern THREAD_LOCAL struct thread *this_thread;

/* NULL when out of memory, or with over 4,096 threads. */
struct thread *thread_adopt(void);

static inline struct thread *thread_current(void)
{
    return this_thread ? this_thread : thread_adopt();
}

/* Around a hooked call. `call` is its name, and `stream` the handle that it names, or 0. */
void thread_enter(struct thread *thread, record_offset call, word stream);
void thread_leave(struct thread *thread);

/* Whether it is handing work to the driver, or in a synchronization. */
static inline bool thread_is_with_the_gpu(const struct thread *thread)
{
    return (thread->adds_work && thread->in_driver) || (thread->waits_for && thread->synchronizes);
}

/* NULL for a thread that has made no call. */
const struct thread *thread_with_id(uint32_t id);

/* The list of all, through `next`; and whether some thread has had to go without. */
struct thread *threads_first(void);
bool threads_are_all_known(void);
