/* A sample's threads, sorted by where they are. One thread at a time. */
#pragma once

#include "base/scope.h"
#include "snapshot/snapshot.h"

/* The lanes of one warp that share an address. */
struct pc_member {
    uint32_t kernel;
    uint64_t pc;
    uint64_t block; /* flattened */
    uint32_t first_thread;
    uint32_t warp; /* index into the sample's warps */
    uint32_t lanes;
};

/* Every member at one address of one kernel, by block and thread. */
struct pc_group {
    const struct pc_member *members;
    size_t count;
    size_t ordinal; /* among its kernel's groups, by address */
};

/* Zeroed is empty. */
struct pc_groups {
    VECTOR(struct pc_member) members;
    VECTOR(struct pc_group) list; /* kernels take turns, so that each gets its share */
};

/* False when out of memory. */
bool pc_groups_init(struct pc_groups *groups, const struct snapshot *snapshot,
                    const struct snapshot_sample *sample);
void pc_groups_deinit(struct pc_groups *groups);

/* The index of the warp of `sample` that is `warp` of another one, or SNAPSHOT_NONE. */
uint32_t sample_find_warp(const struct snapshot_sample *sample, const struct snapshot_warp *warp);

static inline uint32_t lowest_lane(uint32_t lanes)
{
    return lanes ? (uint32_t)__builtin_ctz(lanes) : 0;
}
