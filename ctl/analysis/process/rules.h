/* The rules, one function for each family of findings. Private to diagnosis. */
#pragma once

#include "ctl/analysis/process/finding.h"

/* One kernel of the first sample, under examination. */
struct kernel_view {
    struct diagnosis *diagnosis;
    const struct gpu_state *gpu;
    struct warp_range warps;
    uint32_t index;
    const struct snapshot_kernel *facts;
    /* Some of its warps are under way, or may be, so those that wait cannot be blamed. */
    bool unsettled;
    bool under_way; /* that was seen, so only what has not moved meanwhile is worth a word */
};

/* Whether there is a second sample, and the kernel had its turn on the GPU for it. */
bool samples_are_comparable(const struct kernel_view *kernel);

/* These add findings and return whether they did. */
bool find_faults(struct diagnosis *diagnosis);
bool find_progress(const struct kernel_view *kernel);
bool find_later_kernels(struct diagnosis *diagnosis);
bool find_polling(const struct kernel_view *kernel);
bool find_endless_loops(const struct kernel_view *kernel);
bool find_register_wait(const struct kernel_view *kernel);
bool find_warp_wait(const struct kernel_view *kernel);
bool find_barrier_waits(const struct kernel_view *kernel);
bool find_cluster_wait(const struct kernel_view *kernel);
bool find_stream_waits(struct diagnosis *diagnosis);

/* After all others, some of whose findings they replace. */
void find_collective_wait(struct diagnosis *diagnosis);
void find_host_deadlocks(struct diagnosis *diagnosis);

/* For a snapshot without warps and without a stream that waits. */
void explain_empty_gpu(struct diagnosis *diagnosis);

/* Turns a spin into not-resident if it waits for blocks that do not fit. */
void check_residency(const struct kernel_view *kernel, struct finding *spin);

/* Turns a spin into grid-wait if it is that of a cooperative launch's barrier. */
void check_grid_barrier(const struct kernel_view *kernel, struct finding *spin);

/* Turns progressing or unknown into long-loop if it is about a graph which loops. */
void check_graph_loop(const struct gpu_state *gpu, struct finding *finding);

/* Copies of the warps of those blocks that stand still and wait for nothing outside themselves. */
struct warp_range find_stuck_blocks(const struct kernel_view *kernel);

/* Whether every warp waits, for no more than what others of its cluster could do, with no timeout.
 */
bool warps_wait_for_each_other(struct warp_range warps);

/* Last: leaves one cause, and says of each finding how sure it is and how long it has lasted. */
void weigh_findings(struct diagnosis *diagnosis);

/* The barrier that a thread waits at; untouched when its word was not captured. */
struct mbarrier mbarrier_of(const struct thread *thread);
