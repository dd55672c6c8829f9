/* GPU health through NVML, which is loaded on first use and may be missing. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

struct health_sources {
    const char *library;
    const char *kernel_log; /* in the form of /dev/kmsg */
    int64_t patience;       /* NVML can hang on a sick GPU */
};

/* Starts asking, which takes a while. Pass the result, also NULL, to health_finish. */
struct health_query *health_begin(void);

/* The same from other sources than the system's. Their strings must never be freed. */
struct health_query *health_begin_from(const struct health_sources *sources);

/* Fills in `health` for each of the snapshot's devices that NVML finds here by its PCI address.
 * Waits at most 2 s. Trouble that cannot be tied to a device becomes a note. */
void health_finish(struct health_query *query, struct snapshot *snapshot);
