/* What the watchdog remembers of a snapshot, to tell whether the GPU has moved on. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

struct sighting {
    bool readable;
    bool has_ignored;  /* a kernel of WARPSPY_WATCHDOG_IGNORE is resident */
    bool has_waits;    /* some stream may be waiting for a value, an event or the host */
    bool all_resident; /* no kernel has blocks that are not on the GPU */
    /* A hash of each other launch that had the same blocks resident in every sample. */
    VECTOR(uint64_t) kernels;
    bool moving; /* some launch came, went or changed its blocks between the samples */
};

void sighting_init(struct sighting *sighting, const struct snapshot *snapshot);
void sighting_deinit(struct sighting *sighting);

/* Whether some launch has the same blocks resident in both. */
bool sighting_repeats(const struct sighting *sighting, const struct sighting *earlier);
