/* A running kernel. Nothing is computed: each warp walks its code from first instruction to last,
 * follows calls, waits at barriers, and takes no branch. Only the blocks that fit at once run. */
#pragma once

#include "tests/standin/model.h"

enum {
    CALL_DEPTH_LIMIT = 8
};

struct launch {
    struct function *function;
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    bool programmatic; /* it may overlap the kernel before it */
    void *arguments;   /* malloc */
    size_t argument_bytes;
    struct standin_behavior behavior;
};

struct warp {
    struct grid *grid;
    uint32_t sm;
    uint32_t slot;
    uint64_t block; /* flattened, like first_thread */
    uint32_t first_thread;
    uint32_t valid_lanes; /* 0 once it has exited */
    uint32_t active_lanes;
    uint64_t pc;
    uint32_t depth;
    uint64_t callers[CALL_DEPTH_LIMIT]; /* outermost first */
    uint32_t barriers;                  /* how many it has arrived at */
    uint32_t steps;                     /* single steps since the GPU last ran */
    uint32_t recorded;                  /* its index in the recording's sample */
    bool broken;                        /* stopped at a breakpoint, which it will step over */
    bool faulted;
};

/* Bytes that differ from a thread's usual ones. */
struct patch {
    enum standin_space space;
    const struct warp *warp; /* NULL for all */
    uint32_t lane;
    uint64_t address;
    uint8_t byte;
};

typedef VECTOR(struct patch) patches;

struct grid {
    uint64_t id;
    struct context *context;
    struct device *device;
    const struct launch *launch;
    int64_t deadline;
    bool released; /* from its spin */
    bool settled;  /* no warp can move until it is released or a debugger acts */
    size_t sample; /* of its recording */
    VECTOR(struct warp) warps;
    patches patches;
};

/* NULL when the kernel is over already. The launch must outlive the grid. */
struct grid *grid_start(struct context *context, const struct launch *launch);
void grid_destroy(struct grid *grid);

/* Runs every warp as far as it can go, and says whether the kernel is over. */
bool grid_run(struct grid *grid);

/* Tells the grid that its device runs again. */
void grid_resume(struct grid *grid);

/* Runs one instruction. At a barrier the rest of the block runs too; `moved` gains their slots. */
void grid_step(struct warp *warp, uint64_t *moved);

/* Runs a warp until it reaches `pc` or a breakpoint, or exits. False when it never would. */
bool grid_run_until(struct warp *warp, uint64_t pc);

bool grid_waits_at_barrier(const struct warp *warp);

/* The warp in a hardware slot, or NULL. */
struct warp *grid_warp_at(const struct device *device, uint32_t sm, uint32_t slot);

uint64_t *grid_breakpoint_at(const struct device *device, uint64_t address);
