/* The thread that keeps the record's progress fresh, and saves the stacks of a process that stands
 * still, so that they outlive it (docs/records.md). It never attaches and never logs. */
#pragma once

#include "base/error.h"

/* Once, after record_files_create. */
bool stall_watch_start(struct error *error);
