/* Where the program last recorded each of its events, for at most 65,536 of them. Any thread. */
#pragma once

#include "agent/queue/streams.h"

struct event_place {
    struct stream *stream; /* NULL when it is not known */
    struct stream_point point;
    bool timed; /* known to be */
};

void event_place_set(word event, struct event_place place);
void event_place_forget(word event);
struct event_place event_place_of(word event);
