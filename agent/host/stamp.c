#include "agent/host/stamp.h"

#include <stdbool.h>

#include "base/scope.h"

/* No estimate reaches further than SPAN, which bounds the error of a counter that jumps. */
#define SPAN (200 * MICROSECOND)
#define LONGEST_BASELINE (60 * SECOND)

RARE int64_t stamp_renew(struct stamp *stamp)
{
    int64_t time = clock_now();
    uint64_t ticks = stamp_ticks();
    int64_t baseline = time - stamp->time;
    bool is_known = stamp->time && baseline <= LONGEST_BASELINE && ticks > stamp->ticks;
    if (is_known && baseline < SPAN / 2)
        return time;
    uint64_t period = is_known ? ((uint64_t)baseline << STAMP_SHIFT) / (ticks - stamp->ticks) : 0;
    uint64_t span = period ? ((uint64_t)SPAN << STAMP_SHIFT) / period : 0;
    *stamp = (struct stamp){time, ticks, span, period};
    return time;
}
