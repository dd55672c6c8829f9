/* Errors that end a context, as the program or the poller first meets them. Any thread. */
#pragma once

#include "agent/queue/streams.h"

/* Notes in the record which work never finished, in the context of the stream that was `asked`, or
 * with NULL in the current one. The first time, it also logs and records the launches that can have
 * caused the error. `what` has failed: a call, or the work. */
void sticky_report(const char *what, int result, const struct stream *asked);

/* Of any context. A program has recovered once it has ended the failed one and made another. */
void sticky_note_destruction(void);
void sticky_note_creation(void);
