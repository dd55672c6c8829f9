/* Turns the snapshots of a job's processes into reports as they arrive, and saves, adds or relays
 * them. Any thread may call its receiver. */
#pragma once

#include <stdatomic.h>

#include "ctl/analysis/job/likeness.h"
#include "ctl/render/job/job.h"
#include "ctl/render/report/report.h"
#include "ctl/sources/ranks/gather.h"

struct gathering {
    struct job job;
    json_object *notes; /* sentences on what was left out; NULL until there is one */
    enum report_parts parts;
    const char *name; /* of this `dump --all`, the same on all nodes; NULL for files */
    atomic_size_t files;
    struct models models;
    const char *directory;  /* where snapshots are saved, or NULL */
    bool relays;            /* on a node: everything goes to the process that started it */
    atomic_bool incomplete; /* a file could not be read or saved */
    atomic_bool refused;    /* an agent would not attach */
};

struct receiver gathering_receiver(struct gathering *gathering);
void gathering_deinit(struct gathering *gathering);

/* After the comparison: makes the reports that were put off and will be shown. */
void gathering_add_reports(struct gathering *gathering);
