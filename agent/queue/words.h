/* Host memory that a context's GPU can write: two words for each stream, which say how far it has
 * run. It stays readable for good, also after a fault. Any thread. */
#pragma once

#include <stdatomic.h>

#include "agent/runtime/driver.h"

enum {
    STREAM_LIMIT = 1024,
    WORD_COUNT = 2 * STREAM_LIMIT,
};

struct progress_word {
    _Atomic uint64_t *host; /* NULL when there is none */
    word device;
};

/* The first of WORD_COUNT. The first call for a context registers the memory, and needs that
 * context to be current. */
struct progress_word words_of(word context);

/* After the context has ended, and the registration with it. */
void words_forget(word context);
