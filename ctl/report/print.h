/* The later sections of report_print(). `full` lifts the limits that keep a report on one
 * screen. The main thread only. */
#pragma once

#include "ipc/json.h"

void print_groups(json_object *report, bool full);
void print_host(json_object *report, bool full);

/* The kernel that the report is mostly about, or NULL. */
json_object *print_main_kernel(json_object *report);

/* The oldest launch of `kernel`, which may be NULL, that is not known to have finished; or NULL. */
json_object *print_launch_of(json_object *report, json_object *kernel);
