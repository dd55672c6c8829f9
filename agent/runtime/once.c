#include "agent/runtime/once.h"

#include "agent/runtime/descriptor.h"
#include "base/clock.h"
#include "base/scope.h"

#define PATIENCE (10 * SECOND)

void once_do(struct once *once, void (*work)(void))
{
    UNCANCELLABLE;
    int64_t unset = 0;
    if (atomic_compare_exchange_strong(&once->deadline, &unset, clock_now() + PATIENCE)) {
        SPARING_STANDARD_DESCRIPTORS;
        work();
        once->finished = true;
    }
    while (!once->finished && clock_now() < once->deadline)
        clock_sleep(MILLISECOND);
}
