/* The close look that follows each sample: stacks for a few members of each group and, for the
 * verdict, registers, polled words and barrier words. The debugger thread only, GPU suspended. */
#pragma once

#include "snapshot/snapshot.h"

struct cubin;

struct evidence_request {
    /* Its last sample has its warps and lane_pcs; kernels (with constants) and images are in. */
    struct snapshot *snapshot;
    /* Parallel to snapshot->images. An entry is NULL when the image could not be parsed, as
     * without libelf: then read code through gpu_read_memory, or settle for raw state. */
    struct cubin *const *cubins;
    bool stacks_only;
    bool may_step; /* false while a user has the GPU stopped */
};

/* Adds probes and memory to the last sample. What cannot be read in time is left out and noted. */
void evidence_collect(struct evidence_request *request);
