/* CUDA's three-dimensional sizes and indices. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    WARP_LANES = 32
};

struct dim3 {
    uint32_t x;
    uint32_t y;
    uint32_t z;
};

static inline uint64_t dim3_volume(struct dim3 size)
{
    return (uint64_t)size.x * size.y * size.z;
}

static inline bool dim3_equal(struct dim3 a, struct dim3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

/* The position of `index` within `size`, x fastest. */
static inline uint64_t dim3_flatten(struct dim3 index, struct dim3 size)
{
    return index.x + size.x * (index.y + (uint64_t)size.y * index.z);
}

static inline struct dim3 dim3_unflatten(uint64_t position, struct dim3 size)
{
    if (size.x == 0 || size.y == 0)
        return (struct dim3){0};
    return (struct dim3){(uint32_t)(position % size.x), (uint32_t)(position / size.x % size.y),
                         (uint32_t)(position / size.x / size.y)};
}
