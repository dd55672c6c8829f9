/* Adds to a record's snapshot what still holds of those that the process saved earlier. These take
 * what they need out of the earlier one. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* `is_current`: the program has added no work since. */
void merge_stall(struct snapshot *snapshot, struct snapshot *stall, bool is_current);

/* In place of that, when there is none. */
void merge_no_stall(struct snapshot *snapshot);

/* After either. `path` is the report's, for a note. */
void merge_report(struct snapshot *snapshot, struct snapshot *report, const char *path);
