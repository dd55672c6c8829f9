/* A report as one self-contained page, which needs no script to be read. Any thread. */
#pragma once

#include "base/json.h"

/* `report` is borrowed: one process's (ctl/render/report/report.h, best with REPORT_PLACEMENT) or a
 * job's (ctl/render/job/job.h). A `path` of "-" is standard output; a file gets mode 0600. */
bool html_write(json_object *report, const char *path, struct error *error);
