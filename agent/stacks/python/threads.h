/* Every Python thread's stack, with no help from the interpreter. Any thread. */
#pragma once

#include "agent/stacks/python/runtime.h"
#include "snapshot/snapshot.h"

/* Gives the snapshot's threads of process `pid` their Python frames and the GIL, and tells their
 * waits for the GIL and for Python's join from other futexes. For the snapshot's own process, it
 * also writes `python_stacks`. What cannot be read becomes a note. */
void python_threads_describe(const struct python *python, uint32_t pid, struct snapshot *snapshot);
