/* The newest records of one writing thread, which any thread may read without stopping it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Records are whole words long. */
struct ring {
    _Atomic uint64_t *words;
    uint32_t capacity; /* a power of two */
    _Atomic uint64_t begun;
    _Atomic uint64_t written;
};

static inline _Atomic uint64_t *ring_slot(const struct ring *ring, uint64_t number, size_t size)
{
    return ring->words + (number & (ring->capacity - 1)) * (size / sizeof(uint64_t));
}

static inline void ring_write(struct ring *ring, uint64_t number, const void *record, size_t size)
{
    _Atomic uint64_t *slot = ring_slot(ring, number, size);
#pragma GCC unroll 16
    for (size_t i = 0; i < size / sizeof(uint64_t); i++) {
        uint64_t value;
        memcpy(&value, (const char *)record + i * sizeof value, sizeof value);
        atomic_store_explicit(&slot[i], value, memory_order_release);
    }
}

static inline void ring_push(struct ring *ring, const void *record, size_t size)
{
    uint64_t number = atomic_load_explicit(&ring->written, memory_order_relaxed);
    atomic_store_explicit(&ring->begun, number + 1, memory_order_relaxed);
    ring_write(ring, number, record, size);
    atomic_store_explicit(&ring->written, number + 1, memory_order_release);
    /* A slot was last used a whole turn ago, and has left the cache. */
    const char *next = (const char *)ring_slot(ring, number + 1, size);
    __builtin_prefetch(next + size / 2, 1);
    __builtin_prefetch(next + size - 1, 1);
}

/* The number of the oldest record that may still be there. */
static inline uint64_t ring_oldest(const struct ring *ring)
{
    uint64_t written = ring->written;
    return written > ring->capacity ? written - ring->capacity : 0;
}

/* False when the record has been overwritten, also halfway through the copy. */
static inline bool ring_read(const struct ring *ring, uint64_t number, void *record, size_t size)
{
    const _Atomic uint64_t *slot = ring_slot(ring, number, size);
    for (size_t i = 0; i < size / sizeof(uint64_t); i++) {
        uint64_t value = atomic_load_explicit(&slot[i], memory_order_acquire);
        memcpy((char *)record + i * sizeof value, &value, sizeof value);
    }
    return ring->begun <= number + ring->capacity;
}
