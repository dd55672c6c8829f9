/* Which side of a disagreement is wrong, from what each rank did in its earlier steps and what the
 * others do. It borrows from the ranks. One thread at a time. */
#pragma once

#include "base/table.h"
#include "ctl/analysis/job/findings.h"

/* Zeroed, with `ranks` and `count` set, is ready. */
struct habits {
    const struct rank *ranks;
    size_t count;
    struct table followers; /* how many ranks make one call after another, once that is needed */
};

void habits_deinit(struct habits *habits);

/* A recent call that is not what the rank, or most others, make at that point. */
struct departure {
    const struct snapshot_operation *operation; /* NULL when there is none */
    const struct snapshot_operation *usual;     /* its own earlier one; NULL when it has none */
    bool is_new;                                /* it has not made this call before */
};

/* Looks back from an operation of its, which may be NULL. */
struct departure habits_departure(struct habits *habits, const struct rank *rank,
                                  const struct snapshot_operation *from);

/* Fills in a finding's `ranks`, both sides' calls and ranks, and why. False when out of memory. */
bool habits_judge(struct habits *habits, const struct exchange *mismatched,
                  struct job_finding *finding);
