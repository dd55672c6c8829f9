/* The processes of one job, and which of them hold the others up (docs/jobs.md). A new kind of
 * finding takes an entry in findings.h, a rule, and its words in ctl/render/job.
 * One thread at a time. */
#pragma once

#include "ctl/analysis/job/stacks.h"

enum {
    JOB_WORLD_LIMIT = 1 << 17, /* beyond it, missing ranks are not listed */
};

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

/* Processes that are not compared. */
struct omission {
    size_t count;
    char *file; /* of the newest */
    int64_t time;
};

/* Zeroed is empty. Append to `ranks`, which owns them; job_compare() fills in the rest. */
struct job {
    VECTOR(struct rank) ranks; /* afterwards in rank order, with the missing ones */
    bool mixes_runs;           /* they are from a directory, where older files may lie */
    bool is_selection;         /* some were not given, or could not be read, whatever their nodes */
    size_t processes;
    size_t bystanders; /* of those */
    size_t superseded; /* older snapshots that are left out */
    struct omission other_runs;
    struct omission other_moments;
    uint32_t world_size;
    int64_t time;
    int64_t waited; /* the longest that a rank like the reference has, or NEVER */
    bool counted;   /* the operations of all that use NCCL are known */
    state_list states;
    job_finding_list findings;
    wait_summary waits;
    stack_tree stacks;
};

/* Needs at least one rank. False when out of memory. */
bool job_compare(struct job *job);

/* Takes back what that has filled in, so that newer snapshots can be appended. */
void job_reopen(struct job *job);
void job_deinit(struct job *job);

/* Its last step: adds the findings that the waits have not given, and sets each standing. */
bool job_compare_states(struct job *job);
