/* The short way through a hook. The program's threads.
 *
 * Most launches, copies, memsets and context switches are routine: the thread knows any stream and
 * kernel, the queue has room, and the agent is in standby with no capture open. Such a call gets
 * what its handler would do, with nothing added that could block or change errno.
 *
 * All entry points share one function. So a kind of call that comes once in a training step runs
 * code that the launches around it have kept in the cache. */
#pragma once

#include "agent/hooks/hook.h"
#include "agent/host/threads.h"

/* Makes the call, which has HOOK_ARITY_LIMIT arguments whatever it needs, and gives the result that
 * the program is to see. False, with nothing done, when it needs its handler. */
bool routine_try(const struct call *call, int *result);

/* After a handler: lets the thread's calls be routine, unless some part of the agent objects. */
void routine_resume(struct thread *thread);
