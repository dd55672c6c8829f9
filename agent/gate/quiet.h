/* Keeps the program's threads out of the driver during an attach or a detach. The driver expects a
 * debugger to have stopped them, and can leave one that switches contexts waiting for a reply.
 *
 * A caller says that it is going in before it looks whether it may, so that however long it is
 * interrupted between the two, one side sees the other. */
#pragma once

#include "agent/queue/streams.h"

/* The time at which the quiet ends at the latest; 0 when there is none. */
extern _Atomic int64_t quiet_until;

/* ---- Any thread ---- */

/* Enough for a call that only waits for the GPU, which is no obstacle once it has started. */
void quiet_await_end(void);

/* Around any other call of the driver. */
void quiet_enter_driver(struct thread *thread);

static inline void quiet_leave_driver(struct thread *thread)
{
    thread_note(&thread->in_driver, false);
}

/* Enough for a thread that has only just entered its hook, if it then finds that the era lasts. */
static inline void quiet_announce_entry(struct thread *thread)
{
    thread_note(&thread->in_driver, true);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Around the agent's own calls about a stream, under its lock. False when they must not be made. */
bool quiet_begin_errand(struct stream *stream);
void quiet_end_errand(struct stream *stream);

/* ---- The debugger thread ---- */

/* Returns once every thread can see it. */
void quiet_begin(void);
void quiet_end(void);

/* Whether the calls from before have returned, but for those that seem stuck behind the GPU. */
bool quiet_is_reached(void);
