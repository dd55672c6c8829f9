/* Why a process's GPU work is not finishing: a pure function of a snapshot. Any thread. */
#pragma once

#include "ctl/analysis/process/finding.h"

enum {
    VERIFIED_ARCHITECTURE = 90
};

/* Gives a zeroed diagnosis at least one finding about the symbolizer's snapshot, and borrows both.
 * False when out of memory. Either way it needs diagnosis_deinit(), and must not be moved. */
bool diagnosis_init(struct diagnosis *diagnosis, struct symbolizer *symbolizer);
void diagnosis_deinit(struct diagnosis *diagnosis);
