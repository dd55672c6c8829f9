/* The report that compares a job's ranks (docs/jobs.md). Building may run on any thread; printing
 * is for the main thread. */
#pragma once

#include "base/json.h"
#include "ctl/analysis/job/job.h"

/* For a job that has been compared. `notes` is a borrowed array of sentences on how it was
 * gathered, or NULL. The caller owns the result, which is NULL when out of memory. */
json_object *job_report(const struct job *job, json_object *notes);

/* Whether that has the report of a state's first rank. */
bool job_shows_report(const struct job *job, size_t state);

/* One screen or, when `full`, everything. */
void job_print(json_object *report, bool full);

/* Parts of job_report(). */
json_object *job_add_cause(json_object *list, const struct job_finding *finding);
void job_add_waits(json_object *list, const struct job *job);
void job_add_stacks(json_object *list, const struct job *job);
void job_add_findings(json_object *list, const struct job *job);

/* For findings.c and causes.c. */
const char *job_advice_for_silent(const struct rank *rank);
