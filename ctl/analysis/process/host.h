/* Questions to the host's side of a snapshot. Results are borrowed, or NULL. Any thread. */
#pragma once

#include "ctl/analysis/symbolizer.h"

/* The oldest unfinished launch of the kernel or, without one, of a graph, which may hold it. */
const struct snapshot_launch *host_find_launch(struct symbolizer *symbolizer,
                                               const struct snapshot_kernel *kernel);

/* The launch that may be running on a stream: its oldest unfinished one. */
const struct snapshot_launch *host_running_launch(const struct snapshot *snapshot,
                                                  const struct snapshot_stream *stream);

/* Such a launch of a graph with a conditional node. */
const struct snapshot_launch *host_looping_graph(const struct snapshot *snapshot);

/* Of those with unfinished work; a busy one if several match. */
const struct snapshot_stream *host_find_stream(const struct snapshot *snapshot, uint64_t handle,
                                               uint32_t id);

/* Since the launch or the wait was queued, or since its stream last moved if that is later. Without
 * a launch, since any stream did. 0 when unknown. */
int64_t host_waited(const struct snapshot *snapshot, const struct snapshot_launch *launch);
int64_t host_wait_lasted(const struct snapshot *snapshot, const struct snapshot_wait *wait);

/* The call that has lasted longest, of those on the stream of `wait`, which may be NULL, if there
 * are any. */
const struct snapshot_call *host_blocked_call(const struct snapshot *snapshot,
                                              const struct snapshot_wait *wait);

size_t host_busy_streams(const struct snapshot *snapshot);

/* NEVER when it has no launch. */
int64_t host_since_launch(const struct snapshot *snapshot);

/* Whether the host look saw it busy with work of its own, and none of that finish. */
bool stream_stands_still(const struct snapshot *snapshot, const struct snapshot_stream *stream);

/* Never negative, and safe for any times that a file may hold. */
static inline int64_t elapsed(int64_t from, int64_t to)
{
    int64_t span;
    return __builtin_sub_overflow(to, from, &span) || span < 0 ? 0 : span;
}
