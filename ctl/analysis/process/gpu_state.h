/* What every warp of a snapshot's first sample is doing. One thread at a time. */
#pragma once

#include "ctl/analysis/process/thread.h"
#include "ctl/analysis/symbolizer.h"

struct warp_view {
    const struct snapshot_warp *warp;
    const struct thread *thread; /* its own or one like it, at the same place; may be NULL */
    uint64_t block;              /* flattened */
    uint64_t pc;
    uint32_t lanes; /* those that have the state */
    enum warp_state state;
    unsigned lane_states; /* the set of the states of all its lanes */
    struct barrier_stop barrier;
    uint64_t parked_pc; /* of lanes that have another state, or 0 */
};

/* A run of warps: of a block, a cluster or a kernel. */
struct warp_range {
    const struct warp_view *warps;
    size_t count;
};

#define warps_each(view, range)                          \
    for (const struct warp_view *(view) = (range).warps; \
         (view) && (view) < (range).warps + (range).count; (view)++)

struct gpu_state {
    const struct snapshot *snapshot;
    struct symbolizer *symbolizer;
    struct replay replay;
    thread_list threads;
    thread_list later_threads;
    VECTOR(struct warp_view) warps; /* by kernel, block and thread */
};

/* False when out of memory. */
bool gpu_state_init(struct gpu_state *gpu, struct symbolizer *symbolizer);
void gpu_state_deinit(struct gpu_state *gpu);

/* Takes the next kernel's or block's warps off the front of `rest`; false when none are left. */
bool warps_take(struct warp_range *rest, bool one_block, struct warp_range *run);
#define warps_next_kernel(rest, kernel) warps_take(rest, false, kernel)
#define warps_next_block(rest, block) warps_take(rest, true, block)

/* The set of its warps' states. */
unsigned warps_states(struct warp_range range);
/* And that of their lanes'. */
unsigned warps_lane_states(struct warp_range range);
size_t warps_count(struct warp_range range, unsigned states);
size_t warps_count_blocks(struct warp_range range);

/* The first warp with one of the states, or NULL. */
const struct warp_view *warps_find(struct warp_range range, unsigned states);

/* The instruction that it polls with, the barrier that it waits at, or else where it is. */
uint64_t warp_waiting_pc(const struct warp_view *view);

/* Sets of warps of one block have a bit for each warp number. */
static inline uint32_t warp_bit(const struct warp_view *view)
{
    return 1U << view->warp->first_thread / WARP_LANES % WARP_LANES;
}

uint32_t block_warp_bits(struct warp_range block, unsigned states);
uint32_t block_exited_warps(struct warp_range block, const struct snapshot_kernel *kernel);
