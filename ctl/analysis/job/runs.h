/* Which process is which rank of which run. One thread at a time. */
#pragma once

#include "ctl/analysis/job/rank.h"

/* Sets each one's `run`. All three are false when out of memory. */
bool runs_join(struct rank *ranks, size_t count);

/* Sets `left_out` on those that are not of the newest run and moment. */
bool runs_choose(struct rank *ranks, size_t count);

/* Where the launcher's variables do not tell the ranks apart, their communicators do. */
bool runs_identify(struct rank *ranks, size_t count);
