/* Kernel and graph launches. Any thread.
 *
 * Most launches are routine: the thread knows the kernel and the stream, the queue has room, and
 * nobody is capturing, attaching or holding launches. These two functions do for such a launch what
 * its handler would, around the driver's call, with no call that could block or change errno. */
#pragma once

#include "agent/hooks/hook.h"
#include "agent/host/streams.h"

struct routine {
    struct stream *stream;
    struct work work;
};

/* For a LAUNCH or LAUNCH_CONFIGURED hook. False, with nothing changed, when it takes the handler.
 */
bool launch_begin_routine(const struct call *call, struct routine *routine);
void launch_end_routine(const struct call *call, const struct routine *routine, int result);
