/* NCCL's operations in words. Any thread. */
#pragma once

#include "ctl/render/text.h"
#include "snapshot/snapshot.h"

/* "all-reduce", "broadcast from member 0", "copy-engine collective" */
struct phrase phrase_operation(const struct snapshot_operation *operation);

/* "8,388,608 float32" */
struct phrase phrase_elements(const struct snapshot_operation *operation);

/* " at train.py:47", or empty for NULL. */
struct phrase phrase_at_line(const struct snapshot_frame *site);

/* The caller owns the result. */
json_object *operation_json(const struct snapshot_nccl *nccl,
                            const struct snapshot_operation *operation);
