/* Counting calls, and making them fail or stall. */
#pragma once

/* Notes one call. Waits while it is stalled, then gives the code that it must fail with (`usual`
 * unless the list names one), or 0. */
int inject(const char *name, int usual);
