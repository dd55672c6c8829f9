#include "agent/gate/hold.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/scope.h"

#define CALLS_PATIENCE (3 * SECOND)
#define NAP (500 * MICROSECOND)
#define UNHOOKED_CALL_TIME MILLISECOND

static atomic_bool holding;
static _Atomic int64_t calls_until;
static _Atomic int64_t work_patience;
static _Atomic int64_t work_waits_since;

RARE static bool still_applies(bool adds_work)
{
    int64_t now = clock_now();
    int64_t unset = 0;
    if (adds_work)
        atomic_compare_exchange_strong(&work_waits_since, &unset, now);
    int64_t since = work_waits_since;
    return now < calls_until || (adds_work && (!since || now - since < work_patience));
}

bool hold_applies(bool adds_work)
{
    return holding && still_applies(adds_work);
}

bool hold_wait(bool adds_work)
{
    bool waited = false;
    for (; hold_applies(adds_work); waited = true)
        clock_sleep(NAP);
    return waited;
}

void hold_work(int64_t patience)
{
    work_patience = patience;
    work_waits_since = 0;
    holding = true;
}

void hold_calls(void)
{
    calls_until = clock_now() + CALLS_PATIENCE;
    holding = true;
    clock_sleep(UNHOOKED_CALL_TIME);
}

bool hold_has_stopped_work(void)
{
    return work_waits_since;
}

void hold_end(void)
{
    holding = false;
    calls_until = 0;
    work_patience = 0;
}
