/* Snapshots from wherever a command line names them. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

enum input_kind {
    INPUT_OTHER,
    INPUT_SNAPSHOT,
    INPUT_CORE,
    INPUT_RECORD, /* or the stall snapshot that goes with one */
};

/* What a file's name says that it is. `compressed` is set when the name goes on with .gz or the
 * like. */
enum input_kind input_kind_of_name(const char *path, bool *compressed);

/* What a regular file is, by its first bytes or else by its name. Anything else is INPUT_OTHER. */
enum input_kind input_kind_of_file(const char *path);

/* Fills an empty snapshot from a snapshot file, a record or a driver core dump; "-" is standard
 * input. */
bool input_load(const char *path, struct snapshot *snapshot, struct error *error);
