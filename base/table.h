/* A hash table from 64-bit keys to pointers. A zeroed table is empty. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key;
    void *value; /* NULL in a free slot */
};

struct table {
    struct table_slot *slots;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

/* Declares `slot` as each one in use, in no order. */
#define table_each(slot, table)                                           \
    for (const struct table_slot *(slot) = (table)->slots;                \
         (slot) && (slot) < (table)->slots + (table)->capacity; (slot)++) \
        if ((slot)->value)

/* The values are the caller's. */
void table_deinit(struct table *table);

/* NULL when the key is not there. */
void *table_get(const struct table *table, uint64_t key);

/* Adds or replaces a value, which must not be NULL. False when out of memory. */
bool table_set(struct table *table, uint64_t key, void *value);

/* Returns the value that the key had, or NULL. */
void *table_remove(struct table *table, uint64_t key);

/* Spreads handles and addresses, whose low bits are alike. */
static inline size_t hash_word(uint64_t value)
{
    enum {
        WELL_MIXED_BITS = 40
    };
    return (size_t)(value * UINT64_C(0x9e3779b97f4a7c15) >> WELL_MIXED_BITS);
}

uint64_t hash_bytes(const void *bytes, size_t size);
