/* How near a mistyped word is to another. Any thread. */
#pragma once

#include <stdint.h>

enum {
    SPELLING_LIMIT = 128 /* bytes of each word that are compared */
};

/* The insertions, deletions, changes and swaps of neighbours between them, in any letter case. */
uint32_t spelling_distance(const char *a, const char *b);
