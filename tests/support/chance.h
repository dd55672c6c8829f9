/* Seeded pseudo-random values for property tests: the same on every run. One thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* SplitMix64. */
static inline uint64_t chance_next(uint64_t *seed)
{
    uint64_t value = *seed += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static inline uint32_t chance_below(uint64_t *seed, size_t bound)
{
    return (uint32_t)(chance_next(seed) % bound);
}

/* Small values are as likely as large ones. */
static inline uint64_t chance_any_size(uint64_t *seed)
{
    unsigned shift = chance_below(seed, 64);
    return chance_next(seed) >> shift;
}

static inline void chance_fill(uint64_t *seed, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)chance_next(seed);
}
