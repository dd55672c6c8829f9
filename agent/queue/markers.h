/* Every so many calls the agent has the GPU write a number into the stream's progress word. Reading
 * it says how far the stream has run, with no driver call. Any thread. */
#pragma once

#include "agent/queue/streams.h"

static inline bool marker_is_due(const struct stream *stream, const struct work *work)
{
    return stream->record->submitted >= stream->marker_due || work->load[LOAD_BYTES] ||
           work->launches > 1;
}

/* Before `work`, if one is due and may go there, on the thread that is about to add it. */
void marker_place_before(struct stream *stream, const struct work *work, int64_t time);

/* With --locate-faults: after the launch at `position`. */
void marker_place_after_launch(struct stream *stream, uint64_t position);

/* Makes one due, unless one is pending. */
void marker_request(struct stream *stream);

/* Brings the stream's progress up to date with its word. */
void markers_read(struct stream *stream);

/* The oldest that is pending, with `skipped` 0; or NULL. All that follows it is in the queue. */
const struct marker *marker_pending(const struct stream *stream, uint64_t skipped);

static inline uint64_t marker_load_behind(const struct stream *stream, const struct marker *marker,
                                          enum load kind)
{
    uint64_t before = marker ? marker->load[kind] : UINT64_MAX;
    uint64_t now = stream->load[kind];
    return now > before ? now - before : 0;
}

/* The longest that the program has had to wait for work, which then did end. */
void markers_note_wait(int64_t duration);
int64_t markers_longest_wait(void);
