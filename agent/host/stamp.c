#include "agent/host/stamp.h"

#include "base/scope.h"

/* An estimate reaches twice as far as the baseline that gave the period, which keeps the period's
 * error small, and no further than this, which bounds the error of a counter that jumps. */
#define LONGEST_SPAN (100 * MILLISECOND)
#define SHORTEST_BASELINE (100 * MICROSECOND)
#define LONGEST_BASELINE (60 * SECOND)
#define LONGEST_READING (2 * MICROSECOND) /* else the thread was interrupted */

int64_t stamp_now(struct stamp *stamp)
{
    int64_t time;
    if (stamp_estimate(stamp, stamp_ticks(), &time))
        return time;
    time = clock_now();
    uint64_t ticks = stamp_ticks();
    int64_t baseline = time - stamp->time;
    bool is_known = stamp->time && baseline <= LONGEST_BASELINE && ticks > stamp->ticks;
    if ((is_known && baseline < SHORTEST_BASELINE) || clock_now() - time > LONGEST_READING)
        return time;
    uint64_t period = is_known ? ((uint64_t)baseline << STAMP_SHIFT) / (ticks - stamp->ticks) : 0;
    uint64_t reach = (uint64_t)MINIMUM(2 * baseline, LONGEST_SPAN);
    *stamp = (struct stamp){time, ticks, period ? (reach << STAMP_SHIFT) / period : 0, period};
    return time;
}
