/* Follows the waits to their ends, and makes a finding of each. One thread at a time. */
#pragma once

#include "ctl/analysis/job/findings.h"

/* For ranks whose operations are all known. Adds nothing when none has waited for long. Sets each
 * rank's `wait`, `culprit` and `wants_gpu`. False when out of memory. */
bool causes_find(struct rank *ranks, size_t count, job_finding_list *findings,
                 wait_summary *summary);

/* Adds a finding, with only its `ranks`, for each state of `roots`, the likeliest cause first. */
bool causes_add_holdups(rank_set *roots, job_finding_list *findings);
