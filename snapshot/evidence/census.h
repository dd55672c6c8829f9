/* A sample's threads, sorted by where they are. One thread at a time. */
#pragma once

#include "base/scope.h"
#include "snapshot/snapshot.h"

/* The lanes of one warp that share an address. */
struct member {
    uint32_t kernel;
    uint64_t pc;
    uint64_t block; /* flattened */
    uint32_t first_thread;
    uint32_t warp; /* index into the sample's warps */
    uint32_t lanes;
};

/* Every member at one address of one kernel, by block and thread. */
struct place {
    const struct member *members;
    size_t count;
    size_t ordinal; /* among its kernel's places, by address */
};

/* Zeroed is empty. */
struct census {
    VECTOR(struct member) members;
    VECTOR(struct place) places; /* kernels take turns, so that a busy one crowds out no other */
};

/* False when out of memory. */
bool census_init(struct census *census, const struct snapshot *snapshot,
                 const struct snapshot_sample *sample);
void census_deinit(struct census *census);

/* The index of the warp of `sample` that is `warp` of another one, or SNAPSHOT_NONE. */
uint32_t census_find_warp(const struct snapshot_sample *sample, const struct snapshot_warp *warp);

static inline uint32_t lowest_lane(uint32_t lanes)
{
    return lanes ? (uint32_t)__builtin_ctz(lanes) : 0;
}
