/* Chooses what a verdict needs from a stopped GPU, live or in a core file, and adds it to a
 * snapshot: stacks and registers of a few members of each group, and the memory that they poll.
 * One thread at a time. */
#pragma once

#include "snapshot/snapshot.h"

struct cubin;

/* Where the state comes from. `warp` is one of the last sample's. Each returns false on failure. */
struct evidence_source {
    void *context;
    /* Fills in `callers` of the probe, whose `lane` is set. */
    bool (*read_stack)(void *context, const struct snapshot_warp *warp,
                       struct snapshot_probe *probe);
    /* Fills in its registers and predicates of both kinds. */
    bool (*read_registers)(void *context, const struct snapshot_warp *warp,
                           struct snapshot_probe *probe);
    bool (*read_memory)(void *context, const struct snapshot_warp *warp, uint32_t lane,
                        enum snapshot_space space, uint64_t address, void *bytes, uint32_t size);
    /* Runs one instruction and sets the probe's `pc`. NULL when that is not allowed. */
    bool (*step)(void *context, const struct snapshot_warp *warp, struct snapshot_probe *probe);
};

struct evidence_job {
    struct snapshot *snapshot;   /* with its kernels, its images, and the last sample's warps */
    struct cubin *const *cubins; /* parallel to the images; an entry may be NULL */
    struct evidence_source source;
    bool stacks_only;
    int64_t patience; /* how long it may take, not counting its one slowest read; or NEVER */
};

/* Adds probes and memory to the last sample. What is cut short is noted in the snapshot. */
void evidence_gather(const struct evidence_job *job);
