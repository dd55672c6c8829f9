/* A report's `threads` and `children`. Any thread. */
#pragma once

#include "base/json.h"
#include "snapshot/snapshot.h"

void threads_add(json_object *report, const struct snapshot *snapshot);

/* An array with an array for each set of a report's threads that do the same at the same place,
 * the leading thread's first and then the notable ones. With `whole`, all their frames must be
 * alike, and not only `where`. The caller owns it. */
json_object *threads_fold(json_object *report, bool whole);

/* "the main thread is sleeping", "thread 722 and 7 more are sleeping" */
json_object *threads_title(json_object *group);
