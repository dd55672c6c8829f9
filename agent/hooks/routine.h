/* The short way through a hook. The program's threads.
 *
 * Most launches, copies, memsets and context switches are routine: the thread knows any stream and
 * kernel, the queue has room, no capture is open, and the debugger thread wants nothing of it. Such
 * a call gets what its handler would do, with nothing added that could block or change errno.
 *
 * Each entry point has all of this inlined: on an H100, each call frame around the driver's adds
 * over half a percent to an empty launch. */
#pragma once

#include "agent/hooks/hook.h"
#include "agent/record/threads.h"

/* Whether a call of this function can be routine. */
bool routine_suits(const struct hook *hook);

/* Makes such a call, and gives the result that the program is to see. False, with nothing done,
 * when it needs its handler. */
bool routine_try(const struct call *call, int *result);

/* After a false from routine_try: places the marker that a plain launch is waiting for, and says
 * whether to try again. Markers are so far apart that the handler would come from main memory. */
bool routine_make_way(const struct call *call);

/* After a handler: lets the thread's calls be routine, unless some part of the agent objects. */
void routine_resume(struct thread *thread);
