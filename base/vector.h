/* Growable arrays. A zeroed vector is empty. Growth moves the items, so pointers into a vector
 * last until its next push. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Appends `extra` zeroed items and gives the first, or NULL when out of memory. */
#define vector_extend(vector, extra)                                              \
    ((__typeof__((vector)->items))vector_grow(&(vector)->items, &(vector)->count, \
                                              &(vector)->capacity, (extra),       \
                                              sizeof(__typeof__(*(vector)->items))))

#define vector_push(vector) vector_extend(vector, 1)

/* Appends a copy of a value; false when out of memory. */
#define vector_append(vector, ...)                               \
    ({                                                           \
        __typeof__((vector)->items) slot_ = vector_push(vector); \
        if (slot_)                                               \
            *slot_ = (__VA_ARGS__);                              \
        slot_ != NULL;                                           \
    })

/* Removes the item that `item` points to and keeps the order of the rest. */
#define vector_remove(vector, item) \
    vector_erase((vector)->items, &(vector)->count, (item), sizeof(__typeof__(*(vector)->items)))

#define vector_sort(vector, compare)                                                             \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare) \
                     : (void)0)

#define vector_deinit(vector) \
    vector_release(&(vector)->items, &(vector)->count, &(vector)->capacity)

/* Declares `item` as a pointer to each item in turn. */
#define vector_each(item, vector)                                \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items; \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

void *vector_grow(void *items_address, size_t *count, size_t *capacity, size_t extra,
                  size_t item_size);
void vector_erase(void *items, size_t *count, void *item, size_t item_size);
void vector_release(void *items_address, size_t *count, size_t *capacity);
