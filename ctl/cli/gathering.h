/* Turns the snapshots of a job's processes into reports as they arrive, and saves, adds or relays
 * them. Any thread may call its receiver. */
#pragma once

#include <stdatomic.h>

#include "ctl/render/job/job.h"
#include "ctl/render/report/report.h"
#include "ctl/sources/ranks/gather.h"

struct gathering {
    struct job job;
    json_object *notes; /* sentences on what was left out; NULL until there is one */
    enum report_parts parts;
    const char *directory;  /* where snapshots are saved, or NULL */
    bool relays;            /* on a node: everything goes to the process that started it */
    atomic_bool incomplete; /* a file could not be read or saved */
    atomic_bool refused;    /* an agent would not attach */
};

struct receiver gathering_receiver(struct gathering *gathering);
