/* A thread that blocks inside the driver on a full queue keeps any debugger from attaching. So the
 * hook holds it instead, but only once the bare driver would certainly have blocked it
 * (docs/architecture.md). */
#pragma once

#include "agent/queue/streams.h"

struct pacing_counts {
    uint64_t holds;
    uint64_t overruns;
};

/* The thread that is about to add `work`, whenever a marker is due, the stream ends in a host
 * function or it is nearly full. Returns once the work fits. */
void pacing_admit(struct thread *thread, struct stream *stream, const struct work *work);

/* ---- Any thread ---- */

bool pacing_is_on(void);
struct pacing_counts pacing_counts(void);

/* Whether the driver itself could be blocking a call that adds to the stream. */
bool pacing_may_be_full(const struct stream *stream);
