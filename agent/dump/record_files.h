/* The files that outlive this process: its record, and its last stall snapshot (docs/records.md).
 */
#pragma once

#include "snapshot/snapshot.h"

/* Once, at the start, before anything is recorded. With no safe place, the record stays in memory.
 */
void record_files_create(void);

/* These three are for the thread that watches for stalls. The first does the part of removing old
 * records that may have to wait for a network. */
void record_files_remove_old(void);
void record_files_save_stall(const struct snapshot *snapshot);
void record_files_remove_stall(void);

/* Any thread, also in a signal handler, before the start and in a child, where they do nothing.
 * errno is kept. An exit with status 0 removes the files. */
void record_files_note_end(enum snapshot_end end, int status);
bool record_files_are_ours(void);
