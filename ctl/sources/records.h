/* Snapshots from the files that outlive a process (docs/records.md). Any thread. */
#pragma once

#include <limits.h>

#include "snapshot/snapshot.h"

/* Fills an empty snapshot from a record and its stall snapshot, given the path of either. `report`,
 * which may be NULL, is the last one that the process saved: it serves instead if it has warps and
 * nothing has moved since. */
bool records_load(const char *path, const char *report, struct snapshot *snapshot,
                  struct error *error);

/* The same from a record's bytes alone, whose process counts as ended. */
bool records_decode(const void *bytes, size_t size, struct snapshot *snapshot, struct error *error);

/* What a record alone says; `started` is the wall time at which its agent did. */
bool records_peek(const char *path, struct snapshot *snapshot, int64_t *started,
                  struct error *error);

/* The record that goes with a stall snapshot: beside it, or in a socket directory of this host. */
bool records_find(const char *stall, char record[PATH_MAX]);

struct death {
    char path[PATH_MAX]; /* of the record, with no link in it */
    struct snapshot snapshot;
};

typedef VECTOR(struct death) death_list;

/* The processes of this host that ended badly within the last day, newest first. */
void records_list_deaths(death_list *deaths);
void death_list_deinit(death_list *deaths);
