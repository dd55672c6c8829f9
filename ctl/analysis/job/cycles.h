/* Ranks that wait for one another, and which of them is to blame. One thread at a time. */
#pragma once

#include "ctl/analysis/job/habits.h"
#include "ctl/analysis/job/waits.h"

/* Fills in an empty finding's kind, ranks and sides, for a knot of the waits' graph. JOB_HOLDUP
 * says that the ranks' hosts could yet end it. False when out of memory. */
bool cycle_judge(const struct waits *waits, struct habits *habits, uint32_t knot,
                 struct job_finding *finding);
