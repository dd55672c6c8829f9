/* Where a probed thread is among its function's loops. One thread at a time for each set. */
#pragma once

#include "ctl/analysis/process/thread.h"

/* The functions that have been decoded. Zeroed is empty. */
struct functions {
    VECTOR(struct sass_function *) list;
    size_t instructions;
};

void functions_deinit(struct functions *functions);

/* It points into itself, and so cannot be copied. */
struct position {
    struct replay_thread memory;
    struct sass_machine machine; /* taken out of any callee that only computes */
    const struct sass_function *function;
    struct sass_nest nest;
    bool caller_may_loop;
};

/* False when the probe has no registers, or its function cannot be decoded. */
bool position_init(struct position *position, struct functions *functions,
                   const struct replay *replay, const struct snapshot_probe *probe);

static inline bool position_is_in(const struct position *position, const struct sass_loop *loop)
{
    return position->nest.depth > loop->depth && position->nest.loops[loop->depth] == loop;
}

/* The loops around another address of the same function. */
struct sass_nest position_nest_at(const struct position *position, struct functions *functions,
                                  uint64_t pc);
