/* Where every thread of the job is, and what it waits for. No thread is stopped or signalled, and
 * neither the loader's lock nor Python's is taken. Any of the agent's threads, several at once. */
#pragma once

#include "agent/record/bookmark.h"
#include "snapshot/snapshot.h"

/* Gives the bookmark of one of this process's threads, or NULL. It must never be freed. */
typedef const struct stack_bookmark *stack_bookmark_finder(uint32_t thread);

/* Adds `threads`, `children`, `stack_copies`, `objects` and `python_stacks` to a snapshot that has
 * its `pid` and none of those. What cannot be read becomes a note. `find_bookmark` may be NULL. */
void stacks_describe(struct snapshot *snapshot, stack_bookmark_finder *find_bookmark);
