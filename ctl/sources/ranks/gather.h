/* The ways in which a job's reports arrive. The main thread calls these; they use more. */
#pragma once

#include <stdatomic.h>

#include "ctl/analysis/job/job.h"
#include "ctl/render/report/report.h"

struct gathering {
    struct job job;
    enum report_parts parts;
    const char *directory; /* where snapshots are saved, or NULL */
    const char *relay;     /* set on a node: names the run for which everything is relayed */
    pthread_mutex_t output;
    atomic_bool incomplete; /* a file could not be read or saved */
    atomic_bool refused;    /* an agent would not attach */
};

/* Snapshots and core files; a directory stands for the files in it that are named so. */
bool gather_files(struct gathering *gathering, char *const *paths, struct error *error);

/* Dumps every agent of this host at once. `params` is borrowed. */
bool gather_agents(struct gathering *gathering, json_object *params, int64_t deadline,
                   struct error *error);

/* Has `launcher`, a shell command, run `words` (which end with NULL) and takes what they relay.
 * The launcher is ended once `deadline` has passed and no more is arriving. */
bool gather_through(struct gathering *gathering, const char *launcher, const char *const *words,
                    int64_t deadline, struct error *error);

/* Saves, and adds or relays, one process's report and its snapshot in file form, which may be
 * empty. An object with `note` instead is news about a node. Any thread. */
void gathering_take(struct gathering *gathering, json_object *report, const void *snapshot,
                    size_t size);

/* Calls `work` for each index below `count`, on up to `threads` threads, and waits for them. */
void gather_each(size_t count, size_t threads, void (*work)(size_t index, void *context),
                 void *context);
