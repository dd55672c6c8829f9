/* The compact forms of a snapshot's long arrays (docs/snapshot-format.md). Neighbours differ in
 * little, so each value is stored as its difference from the last. Any thread. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "snapshot/snapshot.h"

void pack_addresses(const uint64_t *addresses, size_t count, struct buffer *out);
void pack_warps(const struct snapshot_warp *warps, size_t count, struct buffer *out);

/* Each turns the previous item, zeros at first, into the next. Bad input fails the cursor. */
void unpack_address(struct cursor *cursor, uint64_t *address);
void unpack_warp(struct cursor *cursor, struct snapshot_warp *warp);
