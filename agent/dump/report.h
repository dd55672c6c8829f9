/* Snapshots that the agent saves by itself (docs/watchdog.md). Any of the agent's threads. */
#pragma once

#include "base/json.h"
#include "snapshot/snapshot.h"

/* Once, at the start: makes WARPSPY_REPORT_DIR with its parents, or logs why it cannot. */
void report_prepare(void);

/* Saves the snapshot within WARPSPY_REPORT_LIMIT, and logs where. Its verdict and WARPSPY_ON_REPORT
 * follow on another thread. Returns the path, from malloc; or NULL, having logged why, and then the
 * verdict follows all the same. */
char *report_save(const struct snapshot *snapshot);

/* Adds `reports` and `last_report`. */
void report_describe(json_object *object);
