/* A record as a file, which outlives its process (docs/records.md). Any thread. */
#pragma once

#include <limits.h>

#include "snapshot/record.h"

/* A process's two files differ only in these. */
#define RECORD_SUFFIX ".record"
#define STALL_SUFFIX ".stall"

/* `path` with `suffix` in place of its own; empty if that is too long. */
void record_file_sibling(const char *path, const char *suffix, char sibling[PATH_MAX]);

/* The process holds this lock until it ends, which shows across pid namespaces. To ask takes none.
 */
bool record_file_lock(int descriptor);
bool record_file_is_locked(int descriptor);

/* Fills in the magic, the release and the layout. */
void record_file_stamp(struct record_header *header);

/* Grows whenever the program adds work. */
uint64_t record_work(const struct record *record);

bool record_file_recognize(const void *bytes, size_t size);

/* A checked copy of the file's bytes, from malloc, which snapshot/record.h can read. */
struct record *record_file_decode(const void *bytes, size_t size, struct error *error);

/* Fills an empty snapshot with all that such a copy says. */
void record_file_describe(const struct record *record, bool has_ended, struct snapshot *snapshot);
