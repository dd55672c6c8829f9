/* NVIDIA's GPU core files, read into a snapshot (docs/reports.md). Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* Whether the bytes start like a core file of any kind, so that core_decode() should judge them. */
bool core_recognize(const void *bytes, size_t size);

/* Fills an empty snapshot, which borrows nothing. Little of a large file is touched, so map it.
 * Damage is ERROR_CORRUPT. */
bool core_decode(const void *bytes, size_t size, struct snapshot *snapshot, struct error *error);
