/* A snapshot's file form (docs/snapshot-format.md), which also crosses the socket. Any thread. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

#define SNAPSHOT_MAGIC "warpspy-snapshot "
#define SNAPSHOT_HEALTH_COMMAND "--health-for-agent" /* see ctl/cli/health_answer.h */
#define SNAPSHOT_SIZE_LIMIT ((size_t)4 << 30)
#define SNAPSHOT_PADDING_LIMIT ((size_t)1 << 20) /* of white space or zeros after the end */

/* Appends the file form to `out`. */
bool snapshot_encode(const struct snapshot *snapshot, struct buffer *out, struct error *error);

/* Fills an empty snapshot. Every index in the result is in range, so readers need not check. */
bool snapshot_decode(const void *bytes, size_t size, struct snapshot *snapshot,
                     struct error *error);

/* The size of the whole file that starts with `bytes`, from its first line alone. */
bool snapshot_measure(const void *bytes, size_t size, size_t *total, struct error *error);

/* Writes a file of mode 0600 that appears whole or not at all. */
bool snapshot_save(const struct snapshot *snapshot, const char *path, struct error *error);

bool snapshot_load(const char *path, struct snapshot *snapshot, struct error *error);
