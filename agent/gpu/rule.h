/* The attach rule (docs/architecture.md). An attach makes all later work wait for the work that is
 * in flight, which is a deadlock if that work waits for later work. The debugger thread only. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

struct attach_terms {
    bool forced;
    bool holds_back; /* it may wait for a drained moment; else the work must be standing still */
    bool unattended; /* nobody has agreed to lose the driver's core dumps */
    bool urgent;     /* a context cannot end without it: the limits on attaches do not apply */
    int64_t deadline;
    const atomic_bool *abandoned; /* may be NULL */

    uint32_t releasing_thread; /* set by a refusal that names one */
};

/* After a yes, new work is held back until hold_end(). A no is ERROR_UNSAFE. */
bool rule_allows_attach(struct attach_terms *terms, struct error *error);
