/* The agent as NCCL's profiler plugin, and what the launches of NCCL's kernels add to that. The
 * program's threads. */
#pragma once

#include "agent/record/threads.h"

/* The table that NCCL looks up as `symbol`, such as "ncclProfiler_v5"; or NULL. */
void *nccl_plugin_named(const char *symbol);

/* Before one of NCCL's kernels is submitted to the stream with that handle. */
void nccl_before_kernel(struct thread *thread, word handle);

/* When that kernel, or a graph with operations, has its place in a stream. */
void nccl_launching(const struct record_launch *launch);
