/* The way of every call that adds to a stream. A launch on a stream that has room takes no lock and
 * makes no system call. The program's threads. */
#pragma once

#include "agent/hooks/call.h"
#include "agent/queue/streams.h"

struct submission {
    struct work work;
    struct stream *stream; /* NULL when it has no record, or the call has failed */
    uint64_t position;     /* once it is counted */
};

/* Waits until `work` may go to the driver. False when the stream is being captured: then nothing
 * that is sent to it runs, and the call is only to be forwarded. */
bool submission_begin(struct call *call, word handle, struct submission *submission);

/* Makes the call, and counts it. */
int submission_end(struct call *call, struct submission *submission);

/* Both, on the call's own stream. */
int submit(struct call *call, struct submission *submission);
