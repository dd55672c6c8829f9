/* The driver's table of debugger calls, for the api*.c files alone: no other includes
 * cudadebugger.h. */
#pragma once

#include <cudadebugger.h>

#include "agent/gpu/turn.h"
#include "base/scope.h"
#include "snapshot/snapshot.h"

/* The table only grows, but a newer form of a call takes over the older one's name. */
#define VERSION(major, minor) ((major)*100 + (minor))
#define HEADER_VERSION VERSION(CUDBG_API_VERSION_MAJOR, CUDBG_API_VERSION_MINOR)
#if HEADER_VERSION >= VERSION(13, 0)
#define setNotifyNewEventCallback setNotifyNewEventCallback41
#endif
#if HEADER_VERSION >= VERSION(13, 2)
#define resumeWarpsUntilPC resumeWarpsUntilPC60
#define readRegisterRange readRegisterRange60
#endif

extern CUDBGAPI driver_api;

/* Bit n: device n was read or stepped since its last resume. */
extern uint64_t api_spent_batches;

bool api_succeeded(CUDBGResult result, const char *name, struct error *error);

/* Both need `error` in scope. */
#define CALL(name, ...) api_succeeded(driver_api->name(__VA_ARGS__), #name, error)
#define CALL_ON_LANE(name, ...) \
    CALL(name, thread.device, thread.sm, thread.slot, thread.lane, __VA_ARGS__)
#define CALL_ON_WARP(name, ...) CALL(name, thread.device, thread.sm, thread.slot, __VA_ARGS__)

/* Of the driver's debugger API, whatever the header's is. */
bool api_is_at_least(uint32_t major, uint32_t minor);

/* Waits for this process's turn at the GPU, which lasts to the end of the scope. */
#define TAKE_TURN(...) SCOPED(turn_end) const int64_t began_ = api_take_turn(__VA_ARGS__)
int64_t api_take_turn(uint32_t device, bool has_context);

static inline struct dim3 dim3_of(CuDim3 value)
{
    return (struct dim3){value.x, value.y, value.z};
}
