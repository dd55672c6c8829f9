/* Holds a thread in the hook rather than let it block on the driver's full queue, where it would
 * keep the debugger API from attaching (docs/architecture.md). The program's threads. */
#pragma once

#include "agent/queue/streams.h"

/* Stands for any stream that is being captured: nothing sent to it runs. */
extern struct stream pacing_captured;
#define PACING_CAPTURED (&pacing_captured)

struct pacing_counts {
    uint64_t holds;
    uint64_t overruns;
};

/* Returns, once `work` fits, the record to count it in: NULL when the stream has none. May lighten
 * the work. */
struct stream *pacing_admit(struct thread *thread, word handle, struct work *work);

/* Whether work that ends at `position` fits, and needs no marker before it. */
static inline bool pacing_is_clear(const struct stream *stream, uint64_t position)
{
    return position <= stream->checkpoint;
}

/* Places a marker that is due, on a stream that has room and a queue to itself. Never holds the
 * thread for room. False when the marker is still due, or never was. Not during a capture. */
bool pacing_mark(struct stream *stream);

/* The program itself has found that the stream, which may be NULL, has reached `point`. */
void pacing_awaited(struct stream *stream, struct stream_point point);

/* Any thread. */
struct pacing_counts pacing_counts(void);
