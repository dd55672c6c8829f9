/* Threads as users name them, and as replies describe them. The debugger thread only, GPU
 * suspended. */
#pragma once

#include "agent/gpu/session.h"
#include "base/json.h"

/* The resident warp at this place, or NULL. Valid as long as session_warps is. */
const struct gpu_warp *focus_warp(struct session *session, struct gpu_thread thread);

/* The first thread of the lowest block of the oldest launch; false when no warp is resident. */
bool focus_default(struct session *session, struct gpu_thread *thread);

/* Whether `a` comes before `b` in that order. */
bool focus_precedes(const struct gpu_warp *a, const struct gpu_warp *b);

/* The lane of `warp` that runs thread `index` of its block; false when none does. */
bool focus_lane_of(const struct gpu_warp *warp, struct dim3 index, uint32_t *lane);

/* The thread that a selector (docs/protocol.md) means. `at` and `current` may be NULL. */
bool focus_select(struct session *session, json_object *at, const struct gpu_thread *current,
                  struct gpu_thread *thread, struct error *error);

/* The module that holds `pc`, which a thread of `warp` has reached; or NULL. */
struct module *focus_module(struct session *session, const struct gpu_warp *warp, uint64_t pc);

/* A thread in its kernel's own code has no callers, and the driver's unwinder, which can abort the
 * process there, is not asked. */
bool focus_read_stack(struct session *session, struct gpu_thread thread, struct gpu_stack *stack,
                      struct error *error);

/* Adds `pc`, and `module`, `function`, `file` and `line` where known. */
void focus_describe_code(json_object *object, struct module *module, uint64_t pc);

/* The caller owns it. NULL when the thread has gone. */
json_object *focus_json(struct session *session, struct gpu_thread thread);
