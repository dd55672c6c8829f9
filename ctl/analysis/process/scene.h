/* What every warp of a snapshot's first sample is doing. Private to diagnosis. */
#pragma once

#include "snapshot/evidence/replay.h"

/* A warp takes the latest of these that any of its lanes has. */
enum stance {
    STANCE_UNSEEN, /* its code or its registers are not in the snapshot */
    STANCE_WARP_WAIT,
    STANCE_WORKING,
    STANCE_TIMED,
    STANCE_ENDLESS,
    STANCE_GRID_WAIT,
    STANCE_BARRIER,
    STANCE_CLUSTER,
    STANCE_FOLLOWING, /* loops along with a thread of its warp or block that polls */
    STANCE_POLLING,
    STANCE_MBARRIER,
};

#define STANCE(name) (1U << STANCE_##name)
#define STANCES_POLLING (STANCE(POLLING) | STANCE(MBARRIER))
#define STANCES_ALL UINT32_MAX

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
    enum stance stance;
    struct sass_walk walk;
    struct barrier_stop barrier;
};

struct warp_view {
    const struct snapshot_warp *warp;
    const struct thread *thread; /* its own or one like it, at the same place; may be NULL */
    uint64_t block;              /* flattened */
    uint64_t pc;
    uint32_t lanes; /* those that have the stance */
    enum stance stance;
    struct barrier_stop barrier;
    uint64_t parked_pc; /* of lanes that have another stance, or 0 */
};

/* A run of warps: of a block, a cluster or a kernel. */
struct crowd {
    const struct warp_view *warps;
    size_t count;
};

#define crowd_each(view, crowd)                                                                  \
    for (const struct warp_view *(view) = (crowd).warps; (view) < (crowd).warps + (crowd).count; \
         (view)++)

struct scene {
    const struct snapshot *snapshot;
    struct replay replay;
    VECTOR(struct thread) threads;
    VECTOR(struct warp_view) warps; /* by kernel, block and thread */
};

/* False when out of memory. */
bool scene_init(struct scene *scene, const struct snapshot *snapshot, struct cubin *const *cubins);
void scene_deinit(struct scene *scene);

/* Looks at one probe of the replay's sample. */
void thread_init(struct thread *thread, const struct replay *replay,
                 const struct snapshot_probe *probe);

/* Sets the stance and barrier that the instruction at the thread's `pc` shows by itself. The probe
 * may be NULL. */
void thread_find_stop(struct thread *thread, const struct replay *replay);

/* Whether it goes round a loop with the rest of its block, on a word that one of them passes on. */
bool thread_relays(const struct thread *thread);

/* How much its poll can tell, for choosing among threads. */
unsigned thread_quality(const struct thread *thread);

/* Takes the next kernel's or block's warps off the front of `rest`; false when none are left. */
bool crowd_next_kernel(struct crowd *rest, struct crowd *kernel);
bool crowd_next_block(struct crowd *rest, struct crowd *block);

/* The set of its warps' stances. */
unsigned crowd_stances(struct crowd crowd);
size_t crowd_count(struct crowd crowd, unsigned stances);
size_t crowd_count_blocks(struct crowd crowd);

/* The first warp with one of the stances, or NULL. */
const struct warp_view *crowd_find(struct crowd crowd, unsigned stances);

/* These take a crowd that is not empty and belongs to one kernel. */
const struct snapshot_kernel *crowd_kernel(const struct scene *scene, struct crowd crowd);
size_t block_exited_warps(const struct scene *scene, struct crowd block);

/* The warps of `kernel` that share a block with `view`, which is one of them. */
struct crowd crowd_block_of(struct crowd kernel, const struct warp_view *view);

/* Sets of warps of one block have a bit for each warp number. */
static inline uint32_t warp_bit(const struct warp_view *view)
{
    return 1U << view->warp->first_thread / WARP_LANES % WARP_LANES;
}

uint32_t block_warp_bits(struct crowd block, unsigned stances);
