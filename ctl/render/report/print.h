/* The later sections of report_print(). `full` lifts the limits that keep a report on one screen.
 * The main thread only. */
#pragma once

#include "base/json.h"

enum group_detail {
    GROUPS_NONE, /* a line for each kernel, since the findings have shown every place */
    GROUPS_LARGEST,
    GROUPS_ALL,
};

void print_groups(json_object *report, enum group_detail detail);
void print_host(json_object *report, bool full);

/* Parts of that. The first two leave out the threads that the verdict has shown. */
void print_call_place(json_object *report, json_object *call);
void print_notable_threads(json_object *report);
void print_all_threads(json_object *report);
void print_launch_stack(json_object *report, bool full);

/* The kernel that the report is mostly about, and the launch that started it; or NULL. */
json_object *print_main_kernel(json_object *report);
json_object *print_main_launch(json_object *report);
