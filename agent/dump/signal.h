/* WARPSPY_SIGNAL, which asks for a report (docs/watchdog.md). */
#pragma once

#include <stdbool.h>

/* Once, at the start: from now on the signal sends `wakeup`. */
void signal_listen(int wakeup);

/* Whether the signal has come since the last call. The watchdog's thread. */
bool signal_take(void);
