/* Parts of a snapshot as JSON arrays, in the form that the file, the protocol and reports share.
 * The caller owns the result, which is NULL when out of memory. Any thread. */
#pragma once

#include "base/json.h"
#include "snapshot/snapshot.h"

/* By their enums, and then NULL. */
extern const char *const snapshot_look_names[];
extern const char *const snapshot_end_names[];

json_object *snapshot_launches_json(const struct snapshot *snapshot);
json_object *snapshot_calls_json(const struct snapshot *snapshot);
json_object *snapshot_streams_json(const struct snapshot *snapshot);
json_object *snapshot_waits_json(const struct snapshot *snapshot);

json_object *snapshot_frame_json(const struct snapshot_frame *frame);

/* An object with `how`, `last_alive`, `exit_status` and `sticky_error`; NULL unless it has ended.
 */
json_object *snapshot_end_json(const struct snapshot *snapshot);

/* Any list of the snapshot that has no binary part, by its name, such as "notes". */
json_object *snapshot_part_json(const struct snapshot *snapshot, const char *key);
