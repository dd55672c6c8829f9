/* The newest records of one writing thread, which any thread may read without stopping it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Records are whole words long. */
struct ring {
    void *records;
    uint32_t capacity; /* a power of two */
    _Atomic uint64_t begun;
    _Atomic uint64_t written;
};

static inline void *ring_slot(const struct ring *ring, uint64_t number, size_t size)
{
    return (char *)ring->records + (number & (ring->capacity - 1)) * size;
}

/* Gives the slot of a new record, all of which must be set before ring_commit. */
static inline void *ring_begin(struct ring *ring, size_t size)
{
    uint64_t number = atomic_load_explicit(&ring->written, memory_order_relaxed);
    char *slot = ring_slot(ring, number, size);
    atomic_store_explicit(&ring->begun, number + 1, memory_order_relaxed);
    /* The next one was last used a whole turn ago, and has left the cache. */
    __builtin_prefetch(slot + 2 * size - 1, 1);
    return slot;
}

#define ring_set(member, value) __atomic_store_n(&(member), (value), __ATOMIC_RELEASE)

static inline void ring_commit(struct ring *ring)
{
    atomic_store_explicit(&ring->written, ring->begun, memory_order_release);
}

static inline void ring_push(struct ring *ring, const void *record, size_t size)
{
    uint64_t *slot = ring_begin(ring, size);
    for (size_t i = 0; i < size / sizeof *slot; i++) {
        uint64_t value;
        memcpy(&value, (const char *)record + i * sizeof value, sizeof value);
        ring_set(slot[i], value);
    }
    ring_commit(ring);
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
