/* The processes of one job, and which of them hold the others up (docs/jobs.md). A new kind of
 * finding takes an entry here, a rule in compare.c, and its words in ctl/render/job/findings.c.
 * One thread at a time. */
#pragma once

#include "ctl/analysis/job/rank.h"

enum {
    JOB_WORLD_LIMIT = 1 << 17, /* beyond it, missing ranks are not listed */
};

/* Borrowed ranks, in rank order. */
typedef VECTOR(struct rank *) rank_set;

/* In the order of the report. */
enum standing {
    STANDING_CULPRIT,
    STANDING_SILENT,
    STANDING_ORDINARY,
    STANDING_REFERENCE, /* what the others are compared with */
};

struct rank_state {
    rank_set ranks;
    const struct rank *example; /* the first of them */
    enum standing standing;
};

typedef VECTOR(struct rank_state) state_list;

enum job_finding_kind {
    JOB_OWN, /* the finding of one state's first rank speaks for them all */
    JOB_STRAGGLER,
    JOB_MISMATCH,
    JOB_UNREACHABLE,
    JOB_PROGRESSING,
    JOB_ALL_WAIT,
    JOB_SOME_UNREAD,
};

struct job_finding {
    enum job_finding_kind kind;
    rank_set ranks;
    rank_set examples;            /* the first rank of each of their states */
    const struct rank *reference; /* the first of those that wait for them; NULL when none do */
};

/* Zeroed is empty. Append to `ranks`, which owns them; job_compare() fills in the rest. */
struct job {
    VECTOR(struct rank) ranks; /* afterwards in rank order, with the missing ones */
    size_t processes;
    size_t superseded; /* older snapshots that are left out */
    uint32_t world_size;
    int64_t time;
    int64_t waited; /* the longest that a rank like the reference has, or NEVER */
    state_list states;
    VECTOR(struct job_finding) findings;
};

/* Call it once, with at least one rank. False when out of memory. */
bool job_compare(struct job *job);
void job_deinit(struct job *job);

/* Its last step: adds the findings, with their ranks in any order, and sets each standing. */
bool job_compare_states(struct job *job);
