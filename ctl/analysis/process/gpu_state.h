/* What every warp of a snapshot's first sample is doing. Private to diagnosis. */
#pragma once

#include "snapshot/evidence/replay.h"

/* A warp takes the latest of these that any of its lanes has. */
enum warp_state {
    STATE_UNSEEN, /* its code or its registers are not in the snapshot */
    STATE_WARP_WAIT,
    STATE_WORKING,
    STATE_TIMED,
    STATE_ENDLESS,
    STATE_GRID_WAIT,
    STATE_BARRIER,
    STATE_CLUSTER,
    STATE_FOLLOWING, /* loops along with a thread of its warp or block that polls */
    STATE_POLLING,
    STATE_MBARRIER,
};

#define STATE(name) (1U << STATE_##name)
#define STATES_POLLING (STATE(POLLING) | STATE(MBARRIER))
#define STATES_ALL UINT32_MAX

/* The block barrier that a thread waits at. */
struct barrier_stop {
    uint64_t pc;
    uint32_t id;    /* SNAPSHOT_NONE when unknown */
    uint32_t count; /* of threads; 0 for the whole block, or when unknown */
};

/* A probed thread. */
struct thread {
    const struct snapshot_probe *probe;
    const struct snapshot_warp *warp;
    uint64_t pc; /* where the sample found it, before any steps */
    enum warp_state state;
    struct sass_walk walk;
    struct barrier_stop barrier;
};

struct warp_view {
    const struct snapshot_warp *warp;
    const struct thread *thread; /* its own or one like it, at the same place; may be NULL */
    uint64_t block;              /* flattened */
    uint64_t pc;
    uint32_t lanes; /* those that have the state */
    enum warp_state state;
    struct barrier_stop barrier;
    uint64_t parked_pc; /* of lanes that have another state, or 0 */
};

/* A run of warps: of a block, a cluster or a kernel. */
struct warp_range {
    const struct warp_view *warps;
    size_t count;
};

#define warps_each(view, range)                                                                  \
    for (const struct warp_view *(view) = (range).warps; (view) < (range).warps + (range).count; \
         (view)++)

struct gpu_state {
    const struct snapshot *snapshot;
    struct replay replay;
    VECTOR(struct thread) threads;
    VECTOR(struct warp_view) warps; /* by kernel, block and thread */
};

/* False when out of memory. */
bool gpu_state_init(struct gpu_state *gpu, const struct snapshot *snapshot,
                    struct cubin *const *cubins);
void gpu_state_deinit(struct gpu_state *gpu);

/* Looks at one probe of the replay's sample. */
void thread_init(struct thread *thread, const struct replay *replay,
                 const struct snapshot_probe *probe);

/* Sets the state and barrier that the instruction at the thread's `pc` shows by itself. The probe
 * may be NULL. */
void thread_find_stop(struct thread *thread, const struct replay *replay);

/* Whether it goes round a loop with the rest of its block, on a word that one of them passes on. */
bool thread_relays(const struct thread *thread);

/* How much its poll can tell, for choosing among threads. */
unsigned thread_quality(const struct thread *thread);

/* Takes the next kernel's or block's warps off the front of `rest`; false when none are left. */
bool warps_next_kernel(struct warp_range *rest, struct warp_range *kernel);
bool warps_next_block(struct warp_range *rest, struct warp_range *block);

/* The set of its warps' states. */
unsigned warps_states(struct warp_range range);
size_t warps_count(struct warp_range range, unsigned states);
size_t warps_count_blocks(struct warp_range range);

/* The first warp with one of the states, or NULL. */
const struct warp_view *warps_find(struct warp_range range, unsigned states);

/* These take a range that is not empty and belongs to one kernel. */
const struct snapshot_kernel *warps_kernel(const struct gpu_state *gpu, struct warp_range range);
size_t block_exited_warps(const struct gpu_state *gpu, struct warp_range block);

/* The warps of `kernel` that share a block with `view`, which is one of them. */
struct warp_range warps_block_of(struct warp_range kernel, const struct warp_view *view);

/* Sets of warps of one block have a bit for each warp number. */
static inline uint32_t warp_bit(const struct warp_view *view)
{
    return 1U << view->warp->first_thread / WARP_LANES % WARP_LANES;
}

uint32_t block_warp_bits(struct warp_range block, unsigned states);
