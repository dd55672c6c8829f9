/* Work that the first of the program's threads does for all. Any thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Zeroed is not done. */
struct once {
    _Atomic int64_t deadline;
    atomic_bool finished;
};

/* The others wait for it, but for at most 10 s: one that is inside dlopen holds the loader's lock,
 * which the work may need. */
void once_do(struct once *once, void (*work)(void));
