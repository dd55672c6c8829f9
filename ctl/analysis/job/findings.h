/* What is found about a job. It borrows from the job's ranks. One thread at a time. */
#pragma once

#include "ctl/analysis/job/exchanges.h"

/* Ranks that make the same call. */
struct job_side {
    rank_set ranks;
    const struct rank *rank; /* one of them, and its operation; either may be NULL */
    const struct snapshot_operation *operation;
    rank_set members; /* of that operation's communicator */
};

/* Ranks that wait at one line, as far from a culprit as one another. */
struct job_wait {
    struct job_side side;
    rank_set awaited;
    size_t exchanges;
    uint32_t steps; /* 1 when they wait for a culprit itself */
    bool has_unseen;
    bool mismatched;
};

typedef VECTOR(struct job_wait) wait_summary;

enum job_finding_kind {
    JOB_OWN, /* the finding of one state's first rank speaks for them all */
    JOB_PROGRESSING,
    JOB_UNREACHABLE,
    /* From the kernels' names and counts, where communicators are not known. */
    JOB_STRAGGLER,
    JOB_MISMATCH,
    JOB_ALL_WAIT,
    JOB_SOME_UNREAD,
    /* From the waits. `theirs` is what waits for `ranks`, and `own` what those have called. */
    JOB_HOLDUP,
    JOB_DISAGREEMENT,
    JOB_SKIPPED,
    JOB_DEADLOCK,
    JOB_NETWORK,
    JOB_ODD_STACK,
};

/* What tells that `ranks` are the wrong side. */
enum basis {
    BASIS_NONE,
    BASIS_MAJORITY,
    BASIS_HISTORY,  /* their own earlier steps */
    BASIS_SIBLINGS, /* other groups at the same line */
};

struct job_finding {
    enum job_finding_kind kind;
    rank_set ranks;
    rank_set examples;            /* the first rank of each of their states */
    const struct rank *reference; /* the first of those that wait for them; NULL when none do */

    struct job_side own;
    struct job_side theirs;
    rank_set victims; /* all that wait for them, at any distance */
    int64_t waited;   /* the longest that one of those has; NEVER when that is not known */
    enum difference difference;
    enum basis basis;
    bool may_be_buffered; /* a cycle goes through a send that has not been seen to wait */
    const struct snapshot_operation *usual; /* what `own.rank` called there before, or NULL */
};

typedef VECTOR(struct job_finding) job_finding_list;

static inline void job_side_deinit(struct job_side *side)
{
    vector_deinit(&side->ranks);
    vector_deinit(&side->members);
}

static inline void job_finding_deinit(struct job_finding *finding)
{
    vector_deinit(&finding->ranks);
    vector_deinit(&finding->examples);
    vector_deinit(&finding->victims);
    job_side_deinit(&finding->own);
    job_side_deinit(&finding->theirs);
}
