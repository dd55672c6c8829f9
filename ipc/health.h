/* GPU health through NVML, which is loaded on first use and may be missing. The CLI asks after a
 * dump, so that the job does not pay; the agent asks only for reports of its own. Any thread. */
#pragma once

#include "ipc/snapshot.h"

/* Fills in `health` for each of the snapshot's devices that NVML finds here by its PCI address. */
void health_read(struct snapshot *snapshot);
