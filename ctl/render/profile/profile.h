/* Samples as folded stacks, and launches as a Chrome trace (docs/reports.md). Any thread. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "snapshot/snapshot.h"

/* Adds the warps of every sample to `stacks`, an object from "outer;inner" to a count. */
bool profile_fold(const struct snapshot *snapshot, json_object *stacks, struct error *error);

/* Those stacks as an array of `stack` and `warps`, commonest first. The caller owns it. */
json_object *profile_rank(json_object *stacks);

/* The trace for the results of the methods `status` and `launches`. The caller owns it. */
json_object *profile_trace(json_object *status, json_object *history);
