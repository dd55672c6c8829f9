#include "base/clock.h"

#include <stdatomic.h>

#include "base/scope.h"

/* The clocks' difference lies between two bounds, which are far apart if the thread was
 * interrupted. Keeping the known one while it fits gives equal instants equal times. */
int64_t clock_to_wall(int64_t instant)
{
    static _Atomic int64_t known;
    int64_t before = clock_now();
    int64_t wall = clock_wall();
    int64_t after = clock_now();
    int64_t difference = known;
    difference = MINIMUM(MAXIMUM(difference, wall - after), wall - before);
    known = difference;
    return instant + difference;
}
