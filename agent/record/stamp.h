/* The time of a routine call. Reading the clock, or even the processor's counter, costs as much as
 * the rest of a hook. So a thread does so for a burst of 64 calls, and for up to 1,000 a second.
 * While it launches faster, it keeps each reading until the kernel's next tick, 1 to 10 ms later.
 *
 * The thread that owns the stamp. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Starts zeroed. */
struct stamp {
    uint64_t tick;      /* the kernel's, while the last reading is kept; else 0 */
    int64_t paid_until; /* each launch takes a millisecond of this */
    uint64_t launches;  /* the thread's, at the last reading */
};

/* Before any other call. Without it, no reading is kept. */
void stamp_prepare(void);

/* Whether the last reading will do. */
bool stamp_holds(const struct stamp *stamp);

/* Returns clock_now(), or in a burst another thread's reading from this tick. `launches` is how
 * many the thread has made so far. */
int64_t stamp_renew(struct stamp *stamp, uint64_t launches);
