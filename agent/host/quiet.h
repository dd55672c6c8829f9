/* Keeps the program's threads out of the driver during an attach or a detach. The driver expects a
 * debugger to have stopped them, and can deadlock with one that is launching. */
#pragma once

#include "agent/host/threads.h"

/* The time at which the quiet ends at the latest; 0 when there is none. */
extern _Atomic int64_t quiet_until;

/* ---- Any thread ---- */

bool quiet_is_on(void);
void quiet_await_end(void);

/* Around a thread's call of the driver. A call that only `waits` for the GPU is kept from starting,
 * but is no obstacle once it has. */
static inline void quiet_enter_driver(struct thread *thread, bool waits)
{
    if (atomic_load_explicit(&quiet_until, memory_order_relaxed))
        quiet_await_end();
    thread_note(&thread->in_driver, !waits);
}

static inline void quiet_leave_driver(struct thread *thread)
{
    thread_note(&thread->in_driver, false);
}

/* ---- The debugger thread ---- */

/* Returns once every thread can see it. */
void quiet_begin(void);
void quiet_end(void);

/* Whether the calls from before have returned, but for those that seem stuck behind the GPU. */
bool quiet_is_reached(void);
