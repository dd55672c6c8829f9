/* Events that the agent records in the program's streams to learn how far they have run. Any
 * thread, but the server's and the debugger's: the driver can block any of these calls. */
#pragma once

#include "agent/queue/streams.h"

/* Marks the end of a stream that the calling thread is about to add to. */
void markers_place(struct stream *stream);

/* Asks the driver how far such a stream has run. */
void markers_check_own(struct stream *stream);

/* The same for every other busy stream, as far as that is safe now. */
void markers_check_all(const struct stream *except);

/* Before the program destroys the stream. Its work still runs, and markers keep it in view. */
void markers_abandon(struct stream *stream);

/* Before and after the program destroys `context`, or with 0 the primary one on `device`. */
void markers_close(word context, int device);
void markers_forget(word context, int device);

/* From now on nothing here calls the driver, which is about to shut down. */
void markers_stop(void);
