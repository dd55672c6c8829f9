/* Names for the frames of launch stacks. The agent knows exported functions only; the rest, and
 * source lines, are in the program's files, which the job should not spend time on. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* Rewrites frames of unfinished launches, oldest first and for a bounded time, as
 * "function+0x1c (object+0x4711) at file.cu:12". `pid` is the live process as we number it. A frame
 * whose file is unreadable, or has been replaced since it was loaded, stays as it is. */
void launch_stacks_resolve(struct snapshot *snapshot, uint32_t pid);
