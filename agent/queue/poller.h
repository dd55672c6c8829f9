/* A thread that asks the driver how far the streams have run, on behalf of threads that must not
 * get stuck in it. It starts on first use. Any thread. */
#pragma once

#include "agent/queue/streams.h"

/* Asks for a round of queries, and waits for it until `deadline`. */
void poller_refresh(int64_t deadline);

/* Ends the stream's overrun, and the attach that goes with it, once its queue has room again. */
void poller_watch_overrun(struct stream *stream);
