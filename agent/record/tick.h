/* Finds the coarse clock in the kernel's own pages, where reading it takes two loads and no call.
 * Their layout is no promise of the kernel's, so nothing is assumed of it. Any thread. */
#pragma once

#include <time.h>

/* Unlike the monotonic clocks, it is the same in every time namespace. */
#define TICK_CLOCK CLOCK_REALTIME_COARSE

/* A place that has just held what TICK_CLOCK reads, or NULL. It stays readable for the life of the
 * process, but may come to hold something else, as after a checkpoint is restored. */
const volatile struct timespec *tick_find(void);
