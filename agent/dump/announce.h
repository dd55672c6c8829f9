/* What follows a report: its lines in the log, and the user's command. Any of the agent's threads.
 */
#pragma once

#include "snapshot/snapshot.h"

/* Logs the kernels that are on the GPU, which needs no CLI. */
void announce_kernels(const struct snapshot *snapshot);

/* On another thread: logs the CLI's verdict if wanted, then runs WARPSPY_ON_REPORT. */
void announce_report(const char *path, bool with_verdict);

/* On another thread: logs the verdict on a snapshot that has no file. */
void announce_unsaved(const struct snapshot *snapshot);
