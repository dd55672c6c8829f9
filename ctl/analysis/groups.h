/* The first sample's warps, grouped by kernel and place. A pure function of the snapshot. */
#pragma once

#include "ctl/analysis/symbolizer.h"

/* Where some lanes of a group's divergent warps are. */
struct group_branch {
    uint64_t pc;
    uint64_t lanes;
};

struct group {
    uint32_t kernel;                    /* index into kernels */
    uint64_t pc;                        /* see places.h */
    const struct snapshot_probe *probe; /* whose callers it shares; may be NULL */
    bool polling;                       /* its warps are anywhere in one polling loop */
    bool at_breakpoint;
    uint32_t example; /* index of its first warp in grid order */
    uint32_t warps;
    uint32_t blocks;
    uint64_t lanes;                        /* at its own place, so without those of `elsewhere` */
    VECTOR(struct group_branch) elsewhere; /* most lanes first */
};

struct residency {
    uint32_t blocks;
    uint32_t warps;
};

struct grouping {
    VECTOR(struct group) groups; /* largest first */
    uint32_t *group_of_warp;     /* for each warp of the first sample, an index into groups */
    uint32_t *grid_order;        /* the warps' indices by kernel, block and thread */
    struct residency *kernels;   /* for each kernel */
};

/* Fills a zeroed grouping, which borrows from `snapshot` and needs grouping_deinit() even after a
 * failure. */
bool grouping_build(const struct snapshot *snapshot, struct symbolizer *symbolizer,
                    struct grouping *grouping, struct error *error);
void grouping_deinit(struct grouping *grouping);
