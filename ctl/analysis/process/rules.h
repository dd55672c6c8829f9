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
};

/* These add findings and return whether they did. */
bool find_faults(struct diagnosis *diagnosis);
bool find_progress(const struct kernel_view *kernel);
bool find_later_kernels(struct diagnosis *diagnosis);
bool find_polling(const struct kernel_view *kernel);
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

/* The barrier that a thread waits at; untouched when its word was not captured. */
struct mbarrier mbarrier_of(const struct thread *thread);
