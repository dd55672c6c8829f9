/* The GPUs' health, for a report. The CLI reads it: inside the job, NVML can leave one of the
 * driver's locks taken (docs/driver.md). Any of the agent's threads. */
#pragma once

#include "snapshot/snapshot.h"

void health_add(struct snapshot *snapshot);
