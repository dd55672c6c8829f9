/* The work that is in flight at one moment, and which of it a wait cannot end before. Any of the
 * agent's threads. */
#pragma once

#include "agent/queue/streams.h"

struct in_flight_stream {
    const struct stream *stream;
    uint64_t end;    /* of its work; 0 when only events are left */
    uint64_t needed; /* by the wait in question */
};

struct in_flight {
    VECTOR(struct in_flight_stream) streams;
    wait_list waits; /* for events, between those streams */
    bool has_work;
    bool is_complete; /* no work is missing from it */
    int64_t since;    /* the last time that any of it was added or seen to move */
};

/* It includes the work that threads are handing to the driver. */
void in_flight_init(struct in_flight *work);
void in_flight_deinit(struct in_flight *work);

/* Each gives a stream whose work could outlast the wait, or NULL when there is none. */

/* For the stream with this record, up to `position`. With `legacy_context`, it is a synchronization
 * of that context's legacy stream, which may have no record. */
const struct stream *in_flight_beyond_stream(struct in_flight *work, record_offset stream,
                                             uint64_t position, word legacy_context);
const struct stream *in_flight_beyond_context(struct in_flight *work, word context,
                                              bool with_green);

/* For room in a stream. This one is less strict: it passes over the streams that events tie to that
 * one, and those that have a backlog themselves. */
const struct stream *in_flight_beyond_backlog(struct in_flight *work, record_offset stream);
