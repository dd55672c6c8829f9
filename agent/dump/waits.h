/* What the record alone does not say of who waits for what: the nodes of running graphs, the calls
 * that wait for a stream or a whole context, and each stream's GPU and kind of work. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* For a snapshot that has its calls, streams and launches. */
void waits_describe(struct snapshot *snapshot);

/* The last part alone, for streams that have been described again. */
void waits_describe_streams(struct snapshot *snapshot);
