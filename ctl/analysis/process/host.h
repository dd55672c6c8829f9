/* Questions to the host's side of a snapshot. Results are borrowed, or NULL. Any thread. */
#pragma once

#include "ctl/analysis/symbolizer.h"

/* The oldest unfinished launch of the kernel or, without one, of a graph, which may hold it. */
const struct snapshot_launch *host_find_launch(struct symbolizer *symbolizer,
                                               const struct snapshot_kernel *kernel);

/* The launch that may be running on a stream: its oldest unfinished one. */
const struct snapshot_launch *host_running_launch(const struct snapshot *snapshot, uint64_t stream);

/* The call that has lasted longest, of those on `stream` if there are any. */
const struct snapshot_call *host_blocked_call(const struct snapshot *snapshot, uint64_t stream);

size_t host_busy_streams(const struct snapshot *snapshot);

/* NEVER when it has no launch. */
int64_t host_since_launch(const struct snapshot *snapshot);

/* Whether the host look saw it busy, and none of its work finish. */
static inline bool stream_stands_still(const struct snapshot_stream *stream)
{
    return stream->confirmed_busy && !stream->moved;
}

/* Never negative, and safe for any times that a file may hold. */
static inline int64_t elapsed(int64_t from, int64_t to)
{
    int64_t span;
    return __builtin_sub_overflow(to, from, &span) || span < 0 ? 0 : span;
}
