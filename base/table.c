#include "base/table.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 16
};

void table_deinit(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

/* The key's slot, or the free one that it would take. At most half are ever in use. */
static struct table_slot *slot_of(const struct table *table, uint64_t key)
{
    size_t mask = table->capacity - 1;
    size_t index = hash_word(key) & mask;
    while (table->slots[index].value && table->slots[index].key != key)
        index = (index + 1) & mask;
    return &table->slots[index];
}

void *table_get(const struct table *table, uint64_t key)
{
    return table->count ? slot_of(table, key)->value : NULL;
}

static bool grow(struct table *table)
{
    struct table larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                           .count = table->count};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    table_each (slot, table)
        *slot_of(&larger, slot->key) = *slot;
    free(table->slots);
    *table = larger;
    return true;
}

bool table_set(struct table *table, uint64_t key, void *value)
{
    if (2 * table->count >= table->capacity && !grow(table))
        return false;
    struct table_slot *slot = slot_of(table, key);
    table->count += !slot->value;
    *slot = (struct table_slot){key, value};
    return true;
}

void *table_remove(struct table *table, uint64_t key)
{
    void *value = table_get(table, key);
    if (!value)
        return NULL;
    struct table_slot *slot = slot_of(table, key);
    slot->value = NULL;
    table->count--;
    /* The keys after it may have passed over it. */
    size_t mask = table->capacity - 1;
    for (size_t i = (size_t)(slot - table->slots + 1) & mask; table->slots[i].value;
         i = (i + 1) & mask) {
        struct table_slot moved = table->slots[i];
        table->slots[i].value = NULL;
        *slot_of(table, moved.key) = moved;
    }
    return value;
}

/* FNV-1a */
uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
