/* What a thread waits for, from its system call. Any thread. */
#pragma once

#include "agent/stacks/memory.h"
#include "agent/stacks/task.h"
#include "snapshot/snapshot.h"

/* `state` is the letter that /proc has for it. The snapshot must list all its process's threads.
 * `memory` is read only for a task that is in a call. */
void activity_describe(const struct snapshot *snapshot, struct snapshot_thread *thread, char state,
                       const struct task *task, const struct memory *memory);
