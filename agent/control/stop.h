/* The stop that a user owns, if any. The debugger thread only, unless said otherwise. */
#pragma once

#include "agent/control/owners.h"
#include "agent/gpu/session.h"
#include "base/json.h"

/* Begins a stop of the suspended GPU, in place of any other. Takes ownership of `details`, which
 * may be NULL. Without `focus`, the default one applies. */
void stop_begin(struct session *session, const char *reason, owner_id owner,
                const struct gpu_thread *focus, json_object *details);

/* The GPU is resumed by the debugger thread's loop. */
void stop_end(struct session *session, const char *why);

/* OWNER_NONE without a stop. */
owner_id stop_owner(void);

/* NULL without a stop or a resident warp. */
const struct gpu_thread *stop_focus(void);
void stop_move_focus(struct session *session, struct gpu_thread thread);

/* Any thread. A copy of the stop as in docs/protocol.md, or NULL. */
json_object *stop_json(void);
