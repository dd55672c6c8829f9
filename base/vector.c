#include "base/vector.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 8
};

void *vector_grow(void *items_address, size_t *count, size_t *capacity, size_t extra,
                  size_t item_size)
{
    char *items;
    memcpy(&items, items_address, sizeof items);
    if (extra > SIZE_MAX / 2 / item_size - *count)
        return NULL;
    size_t needed = *count + extra;
    if (needed > *capacity || !items) {
        size_t grown = *capacity ? *capacity * 2 : FIRST_CAPACITY;
        if (grown < needed)
            grown = needed;
        items = reallocarray(items, grown, item_size);
        if (!items)
            return NULL;
        memcpy(items_address, &items, sizeof items);
        *capacity = grown;
    }
    char *first = items + *count * item_size;
    memset(first, 0, extra * item_size);
    *count = needed;
    return first;
}

void vector_erase(void *items, size_t *count, void *item, size_t item_size)
{
    char *next = (char *)item + item_size;
    char *end = (char *)items + *count * item_size;
    memmove(item, next, (size_t)(end - next));
    --*count;
}

void vector_release(void *items_address, size_t *count, size_t *capacity)
{
    void *items;
    memcpy(&items, items_address, sizeof items);
    free(items);
    memset(items_address, 0, sizeof items);
    *count = 0;
    *capacity = 0;
}
