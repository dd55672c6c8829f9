/* What comparing needs to know about one process. Any thread. */
#pragma once

#include "base/clock.h"
#include "ctl/analysis/groups.h"
#include "ctl/analysis/process/diagnosis.h"

/* A healthy job's ranks are caught waiting for one another too, but not for this long after their
 * last launch. */
#define RANK_LEAST_WAIT SECOND

/* In the order in which they make a rank suspect while others wait for it. */
enum rank_activity {
    RANK_STUCK,   /* outside any collective, with a cause of its own */
    RANK_UNKNOWN, /* outside any collective, with work queued */
    RANK_IDLE,
    RANK_PROGRESSING,
    RANK_COLLECTIVE,
    RANK_UNREACHABLE, /* it, or its GPU, gave no answer */
    RANK_MISSING,     /* the world size says that it exists */
    RANK_BYSTANDER,   /* idle and no rank of the job, such as a data loader */
};

struct rank_launches {
    char *operation;
    int64_t count;
};

/* Owns its strings, any of which may be NULL. Zeroed is empty. */
struct rank {
    bool ranked;
    uint32_t number;
    uint32_t world_size;
    uint32_t pid;
    char *host;
    char *file;
    int64_t time;
    int64_t since_launch; /* NEVER when that is not known */
    enum snapshot_look look;
    uint32_t finding; /* the index of the one that explains it */
    int64_t launch_total;
    char *report; /* whatever its maker wants to keep with it; comparing does not read it */

    /* Ranks that agree in these are in one state. */
    enum rank_activity activity;
    bool unread;            /* it has work that stands still, and its warps were not read */
    char *running;          /* a collective's operation, or a kernel */
    uint64_t blocks;        /* collective: how many, where every rank must have as many */
    enum finding_kind kind; /* stuck: why */
    uint64_t offset;        /* stuck: where, within the function */
    char *problem;          /* unreachable: why */
    VECTOR(struct rank_launches) launches; /* of collectives, by operation */

    /* Set by job_compare(). */
    size_t state;
    size_t namesakes; /* on the first with its number: how many of them are active */
};

/* These fill an empty rank, and are false when out of memory. The second is for a process that gave
 * no snapshot, and reads only who it is. */
bool rank_init(struct rank *rank, const struct diagnosis *diagnosis,
               const struct grouping *grouping);
bool rank_init_silent(struct rank *rank, const struct snapshot *process, const char *problem);
void rank_deinit(struct rank *rank);

/* An order in which ranks in the same state are equal. */
int rank_compare_states(const struct rank *a, const struct rank *b);

/* The counts of ranks that move depend on the instant at which each was captured. */
static inline bool rank_counts_matter(const struct rank *rank)
{
    return rank->activity != RANK_PROGRESSING && rank->activity != RANK_UNREACHABLE;
}

/* How often it has launched `operation`. */
int64_t rank_launch_count(const struct rank *rank, const char *operation);

/* strverscmp() that accepts NULL. */
int compare_names(const char *a, const char *b);
