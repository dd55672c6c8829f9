/* The time of a hooked call. Asking the system costs a third of a hook, so between two such
 * readings a thread goes by the processor's counter. The thread that owns the stamp. */
#pragma once

#include "base/clock.h"

enum {
    STAMP_SHIFT = 24
};

/* Zeroed, it asks the system. */
struct stamp {
    int64_t time;
    uint64_t ticks;  /* at `time` */
    uint64_t span;   /* for this many more, the counter will do */
    uint64_t period; /* of a tick, in nanoseconds shifted left by STAMP_SHIFT */
};

/* Where the counter has no such advantage, or none is known, it stands still and is not used. */
static inline uint64_t stamp_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

int64_t stamp_renew(struct stamp *stamp);

/* clock_now(), to within a microsecond as a rule, and 200 at worst. */
static inline int64_t stamp_now(struct stamp *stamp)
{
    uint64_t passed = stamp_ticks() - stamp->ticks;
    if (passed >= stamp->span)
        return stamp_renew(stamp);
    return stamp->time + (int64_t)(passed * stamp->period >> STAMP_SHIFT);
}
