/* Lets the thousands of ranks whose warps stand in the same places share one diagnosis. Any thread.
 */
#pragma once

#include "ctl/analysis/job/rank.h"

/* The same for snapshots that have the same kernels with warps at the same instructions, and in
 * which the same kinds of things change between samples. 0 for one that needs its own diagnosis. */
uint64_t likeness_of(const struct snapshot *snapshot);

/* A rank for each of the first 1,024 likenesses. Zeroed is empty. */
struct models {
    VECTOR(struct model *) all;
};

/* NULL when there is none. It lasts until models_deinit(). */
const struct rank *models_find(const struct models *models, uint64_t likeness);
void models_add(struct models *models, uint64_t likeness, const struct snapshot *snapshot,
                const struct rank *rank);
void models_deinit(struct models *models);
