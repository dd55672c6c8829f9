/* The rules, one function for each family of findings. Private to diagnosis. */
#pragma once

#include "ctl/analysis/process/finding.h"

/* One kernel of the first sample, under examination. */
struct kernel_view {
    const struct gpu_state *gpu;
    struct findings *findings;
    struct warp_range warps;
    uint32_t index;
    const struct snapshot_kernel *facts;
    /* Some of its warps are under way, or may be, so those that wait cannot be blamed. */
    bool unsettled;
};

/* Polling warps that wait for the same thing. */
struct wait {
    const struct warp_view *example; /* the one that can tell most */
    size_t warps;
    size_t blocks;
    uint64_t last_block;
    bool several_words;
    bool beside_mbarrier; /* warps of its blocks wait at one */
};

/* These add findings and return whether they did. */
bool find_faults(const struct gpu_state *gpu, struct findings *findings);
bool find_progress(const struct kernel_view *kernel);
bool find_later_kernels(const struct gpu_state *gpu, struct findings *findings);
bool find_polling(const struct kernel_view *kernel);
bool find_barrier_waits(const struct kernel_view *kernel);
bool find_cluster_wait(const struct kernel_view *kernel);
bool find_stream_waits(const struct gpu_state *gpu, struct findings *findings);

/* For a kernel that nothing else explains. */
void report_unexplained(const struct kernel_view *kernel);

/* For a snapshot without warps and without a stream that waits. */
void report_empty_gpu(const struct gpu_state *gpu, struct findings *findings);

/* For a snapshot that was taken without the debugger. */
void report_host_look(const struct gpu_state *gpu, struct findings *findings);

json_object *report_idle(struct findings *findings);
void add_last_launches(json_object *finding, const struct snapshot *snapshot);
struct phrase phrase_stream(uint64_t handle);

/* These describe one wait, and return its finding. The last gives NULL when it does not apply. */
json_object *report_spin(const struct kernel_view *kernel, const struct wait *wait);
json_object *report_mbarrier(const struct kernel_view *kernel, const struct wait *wait);
json_object *report_not_resident(const struct kernel_view *kernel, const struct wait *wait);

/* Sets the fields that say what is polled, and adds the row of the warps that do. */
void spin_describe(json_object *finding, const struct kernel_view *kernel, const struct wait *wait);

/* Higher for an mbarrier whose state points at a mistake of its own. */
unsigned mbarrier_suspicion(const struct thread *thread);

/* Adds the launch of the finding's kernel, and to the first finding the host's blocked calls. */
void add_launch(json_object *finding, const struct gpu_state *gpu);
void add_blocked_calls(json_object *finding, const struct snapshot *snapshot);

/* Adds what NVML says of the node. */
void add_health(json_object *finding, const struct snapshot *snapshot);

/* Whether another block of the kernel would not fit beside the resident warps. */
bool is_gpu_full(const struct kernel_view *kernel);
