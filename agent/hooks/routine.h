/* The short way through a hook. The program's threads.
 *
 * Most launches, copies and memsets are routine: the thread knows the stream and any kernel, the
 * queue has room, and nobody is capturing, attaching or holding launches. For such a call these
 * functions do what its handler would, with no call that could block or change errno.
 *
 * All entry points share the last two. So a kind of call that comes once in a training step runs
 * code that the launches around it have kept in the cache. */
#pragma once

#include "agent/hooks/hook.h"
#include "agent/host/history.h"

struct routine {
    struct launch launch; /* of other work, only the call and the stream */
    bool launches;
    bool copies;

    uint32_t weight;
    struct thread *thread;
    struct stream *stream;
};

/* Fills in the first part. False for a call of another kind. */
bool routine_read(const struct call *call, struct routine *routine);

/* False, with nothing recorded, when the call needs its handler. */
bool routine_begin(struct routine *routine);

/* After the driver's call. Returns the result that the program is to see. */
int routine_end(const struct routine *routine, int result);
