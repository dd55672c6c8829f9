/* Snapshots from wherever a command line names them. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* Fills an empty snapshot from a snapshot file or a driver core dump; "-" is standard input. */
bool input_load(const char *path, struct snapshot *snapshot, struct error *error);
