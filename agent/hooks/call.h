/* What every hook does around its handler, and how a handler reaches the driver. The program's
 * threads. */
#pragma once

#include "agent/hooks/hook.h"
#include "agent/record/threads.h"

/* False when the call is to go straight to the driver, with no handler and no call_end. */
bool call_begin(struct call *call, bool needs_agent);

/* Returns the result that the program is to see. */
int call_end(struct call *call, int result);

/* Waits out an attach or a detach, and marks the thread as being in the driver. */
void call_enter_driver(struct call *call);

/* Just the call that the program asked for. */
int call_invoke(struct call *call);

/* Both. */
int call_forward(struct call *call);

/* For a call that does nothing but wait for the GPU or ask about it. */
int call_observe(struct call *call);

/* While attached, the driver hides a fault from the program. For a call whose success says that GPU
 * work went well: makes it again if one has been delivered since `faults`. */
int call_confirm(struct call *call, int result, unsigned faults);

/* Tell the attach rule what the call waits for: `certainly`, or only if it takes long. */
void call_waits_for_context(struct call *call, word context, bool certainly);
void call_waits_for_stream(struct call *call, record_offset stream, uint64_t position,
                           bool certainly);

/* When the handler goes on to something else. */
void call_stops_waiting(struct call *call);
