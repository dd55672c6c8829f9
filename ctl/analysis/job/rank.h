/* What comparing needs to know about one process: a digest of its report. Any thread. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "base/vector.h"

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

/* Owns its strings. Only `file` and `report` may be NULL. */
struct rank {
    bool ranked;
    uint32_t number;
    uint32_t world_size;
    uint32_t pid;
    char *host;
    char *file;
    int64_t time;
    int64_t quiet; /* since its last launch; NEVER when that is not known */
    enum rank_activity activity;
    bool unread;   /* it has work that stands still, and its warps were not read */
    char *running; /* a collective's operation, a kernel, or "" */
    char *doing;   /* follows "rank 3 is" */
    char *cause;   /* the summary of its own finding */
    char *state;   /* equal for ranks that are in the same state */
    VECTOR(struct rank_launches) launches; /* of collectives, by operation */
    int64_t launch_total;
    char *report; /* as text, which is far smaller than json-c's tree */
};

/* Fills a zeroed rank from a report, or from an object that has `problem` and what is known of
 * `pid`, `host`, `rank` and `world_size`. False when out of memory. */
bool rank_init(struct rank *rank, json_object *report, const char *file);
void rank_deinit(struct rank *rank);

/* For what only the whole job shows: RANK_MISSING or RANK_BYSTANDER. */
bool rank_reclassify(struct rank *rank, enum rank_activity activity);

/* The finding that explains a process with this report; borrowed. */
json_object *rank_finding(json_object *report);

/* How often it has launched `operation`. */
int64_t rank_launch_count(const struct rank *rank, const char *operation);
