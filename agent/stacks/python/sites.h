/* The Python line that a launch comes from, as a small number. For the launching thread itself,
 * with or without the GIL: its own frames cannot change while it is in a call. */
#pragma once

#include "snapshot/snapshot.h"

enum {
    SITE_NONE = 0,
    SITE_LIMIT = 8192, /* numbers are below this; once they run out, new lines get SITE_NONE */
};

/* Gets each new line once, on the launching thread, before any thread is given its number. Calls
 * for different numbers can overlap. The frame's strings last until it returns. */
typedef void site_store(uint16_t site, const struct snapshot_frame *frame);

/* Once, at cuInit, and before any site_current(). It may take the loader's lock. */
void sites_prepare(site_store *store);

/* The innermost frame of the user's code; failing that, of generated code; failing that, any. For
 * a line that it has seen it takes no lock and makes no system call, and a new one calls malloc.
 * It keeps errno. */
uint16_t site_current(void);
