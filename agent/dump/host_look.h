/* Watches the streams, without the debugger, for long enough to tell whether the job's work moves.
 * Any of the agent's threads but the server's. */
#pragma once

#include "agent/queue/streams.h"

enum motion {
    MOTION_IDLE,
    MOTION_MOVING,
    MOTION_STANDING, /* in some stream, whatever the others do */
};

struct host_look {
    int64_t began;
    bool saw_motion;
    VECTOR(uint64_t) completed; /* by each stream's index, when it began */
};

void host_look_begin(struct host_look *look);
void host_look_deinit(struct host_look *look);

/* Watches until it can tell, or until `deadline`. */
enum motion host_look_watch(struct host_look *look, int64_t deadline);

/* Once standing work has turned out to be beyond reach: watches for a moment more, and says what
 * else the job does. */
enum motion host_look_watch_rest(struct host_look *look, int64_t deadline);

/* Marks the snapshot's streams that have moved since it began. */
void host_look_describe(const struct host_look *look, struct snapshot *snapshot);
