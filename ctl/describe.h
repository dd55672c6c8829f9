/* The protocol's objects (docs/protocol.md) as text on standard output. Arguments are borrowed.
 * The main thread only. */
#pragma once

#include "ipc/json.h"

/* "block (1,0,0) thread (32,0,0) in reduce at reduce.cu:41", with no newline. */
void describe_thread(json_object *thread);

/* Each of these prints whole lines. */
void describe_stop(json_object *stop);
void describe_breakpoint(json_object *breakpoint);
void describe_event(json_object *event);

/* Arrays in the form of ipc/snapshot_json.h. Ages count back from the Unix time `now`. */
void describe_launches(json_object *launches, size_t limit, int64_t now);
void describe_calls(json_object *calls, int64_t now);
void describe_streams(json_object *streams, int64_t now);
