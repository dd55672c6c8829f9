#include "agent/gate/quiet.h"

#include "agent/runtime/era.h"
#include "base/scope.h"

/* An attach can be stuck behind a kernel which only a waiting thread would release. */
#define LONGEST_QUIET (3 * SECOND)
#define LONGEST_CALL (500 * MILLISECOND)
#define NAP (500 * MICROSECOND)

/* Stands in for a fence on every call, and gives calls that are not hooked the time to return. */
#define GRACE MILLISECOND

LAUNCH_DATA _Atomic int64_t quiet_until;

static bool is_on(void)
{
    int64_t until = quiet_until;
    return until && clock_now() < until;
}

RARE static void nap(void)
{
    clock_sleep(NAP);
}

void quiet_await_end(void)
{
    while (is_on())
        nap();
}

void quiet_enter_driver(struct thread *thread)
{
    for (;;) {
        thread_note(&thread->admitted, clock_now());
        quiet_announce_entry(thread);
        if (!is_on())
            return;
        quiet_leave_driver(thread);
        quiet_await_end();
    }
}

bool quiet_begin_errand(struct stream *stream)
{
    stream->errand_began = clock_now();
    if (!is_on())
        return true;
    quiet_end_errand(stream);
    return false;
}

void quiet_end_errand(struct stream *stream)
{
    thread_note(&stream->errand_began, 0);
}

void quiet_begin(void)
{
    quiet_until = clock_now() + LONGEST_QUIET;
    era_end();
    clock_sleep(GRACE);
}

void quiet_end(void)
{
    quiet_until = 0;
}

bool quiet_is_reached(void)
{
    int64_t oldest = clock_now() - LONGEST_CALL;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread->in_driver && (thread->since > oldest || thread->admitted > oldest))
            return false;
    }
    for (const struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (stream->errand_began > oldest)
            return false;
    }
    return true;
}
