/* The protocol's objects (docs/protocol.md) as text on standard output. Arguments are borrowed.
 * The main thread only. */
#pragma once

#include "ctl/render/text.h"

/* A string member, on one line; "?" when it is missing. */
struct phrase describe_word(json_object *object, const char *key);
/* How long before the Unix time `now` a member's time was. */
struct phrase describe_age(json_object *object, const char *key, int64_t now);
/* An object's `state`, which is the debugger's and says nothing of the program: "not attached". */
struct phrase describe_state(json_object *object);
/* The call of a status that has lasted longest, or NULL. */
json_object *describe_longest_call(json_object *status);
/* "the default stream", "stream 0x5581c0" */
struct phrase describe_stream(uint64_t handle);
/* "reduce<<<1000,1024>>>", "graph 0x5581c0" */
struct phrase describe_launch(json_object *launch);

/* "block (1,0,0) thread (32,0,0) in reduce at reduce.cu:41", with no newline. */
void describe_thread(json_object *thread);

/* Each of these prints whole lines. */
void describe_stop(json_object *stop);
void describe_breakpoint(json_object *breakpoint);
void describe_event(json_object *event);

/* Arrays in the form of snapshot/json.h. Ages count back from the Unix time `now`.
 * Launches take at most `limit` rows, the latest; repeats share one. */
void describe_launches(json_object *launches, size_t limit, int64_t now);
void describe_calls(json_object *calls, int64_t now);
void describe_streams(json_object *streams, int64_t now);
