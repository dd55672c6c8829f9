/* The time of a routine call. Reading the clock, or even the processor's counter, costs as much as
 * the rest of a hook. So a thread may do so 64 times in a burst and 1,000 times a second. Beyond
 * that it keeps its last reading until the kernel's next tick, 1 to 10 ms later.
 *
 * The thread that owns the stamp. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Starts zeroed. */
struct stamp {
    struct timespec tick; /* the coarse clock's, while the last reading is kept; else 0 */
    int64_t paid_until;   /* each reading takes a millisecond of this */
};

/* Before any other call. Without it, no reading is kept. */
void stamp_prepare(void);

/* Whether the last reading will do. */
bool stamp_holds(const struct stamp *stamp);

/* clock_now() */
int64_t stamp_renew(struct stamp *stamp);
