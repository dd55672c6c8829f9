/* The thread that reports stalls and answers WARPSPY_SIGNAL (docs/watchdog.md). */
#pragma once

#include "base/error.h"

/* Does nothing when neither is wanted. */
bool watchdog_start(struct error *error);
