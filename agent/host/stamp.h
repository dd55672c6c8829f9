/* The time of a hooked call. Asking the system costs a third of a hook, so between two such
 * readings a thread goes by the processor's counter. The thread that owns the stamp. */
#pragma once

#include <stdbool.h>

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

static inline uint64_t stamp_ticks(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

/* clock_now() at `ticks`, to within microseconds as a rule, and 100 ms at worst. False when it is
 * time to ask the system again. */
static inline bool stamp_estimate(const struct stamp *stamp, uint64_t ticks, int64_t *now)
{
    uint64_t passed = ticks - stamp->ticks;
    *now = stamp->time + (int64_t)(passed * stamp->period >> STAMP_SHIFT);
    return passed < stamp->span;
}

/* The estimate, or else the system's answer. */
int64_t stamp_now(struct stamp *stamp);
