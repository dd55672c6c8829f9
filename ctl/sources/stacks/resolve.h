/* Turns a snapshot's stack copies into named frames. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* Call it before a snapshot is saved, analysed or shown; a second call does no harm. `live_pid` is
 * the process as we number it, or 0 for a saved snapshot. A copy stays only if its files are not on
 * this machine, or have changed; a note then says so. */
void stacks_resolve(struct snapshot *snapshot, uint32_t live_pid);
