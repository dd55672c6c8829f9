/* The processes of one job, gathered one by one, and the report that compares them
 * (docs/jobs.md). Any thread may add; the rest is for one thread. */
#pragma once

#include "ctl/analysis/job/rank.h"

enum {
    JOB_WORLD_LIMIT = 1 << 17, /* beyond it, missing ranks are not listed */
};

struct job {
    pthread_mutex_t mutex;
    VECTOR(struct rank) ranks;
    json_object *notes;
    bool failed; /* memory ran out */
};

#define JOB_EMPTY                          \
    {                                      \
        .mutex = PTHREAD_MUTEX_INITIALIZER \
    }

void job_deinit(struct job *job);

/* Borrows what rank_init() takes. `file`, where its snapshot is, may be NULL. */
void job_add(struct job *job, json_object *report, const char *file);

void job_note(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Call it once, with at least one process added. The caller owns the result. */
json_object *job_report(struct job *job, struct error *error);

/* Prints a job's report: one screen or, when `full`, everything. The main thread only. */
void job_print(json_object *report, bool full);
