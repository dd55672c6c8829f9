#include "agent/host/quiet.h"

#include "base/scope.h"

/* An attach can be stuck behind a kernel which only a waiting thread would release. */
#define LONGEST_QUIET (3 * SECOND)
#define LONGEST_CALL (500 * MILLISECOND)
#define NAP (500 * MICROSECOND)

/* Stands in for a fence on every call, and gives calls that are not hooked the time to return. */
#define GRACE MILLISECOND

LAUNCH_DATA _Atomic int64_t quiet_until;

bool quiet_is_on(void)
{
    int64_t until = quiet_until;
    return until && clock_now() < until;
}

RARE void quiet_await_end(void)
{
    while (quiet_is_on())
        clock_sleep(NAP);
}

void quiet_begin(void)
{
    quiet_until = clock_now() + LONGEST_QUIET;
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
        if (thread->in_driver && thread->since > oldest)
            return false;
    }
    return true;
}
