/* The attach life cycle (docs/architecture.md):
 *
 *     standby -> attaching -> running <-> suspended -> detaching -> standby
 *
 * It knows how to make each move; debugger.c decides when. The debugger thread only. */
#pragma once

#include "agent/gpu/api.h"

enum session_state {
    SESSION_STANDBY,
    SESSION_ATTACHING,
    SESSION_RUNNING,
    SESSION_SUSPENDED,
    SESSION_DETACHING,
};

struct session_context {
    uint64_t id;
    uint32_t device;
};

struct session {
    enum session_state state;
    VECTOR(struct session_context) contexts;
    int64_t running_since;  /* the attach, or the last resume */
    bool halted;            /* the GPU has stopped by itself, and wants a look */
    bool unresponsive;      /* a call has timed out since the attach: see turn.h */
    bool examined;          /* this suspension has had its look for faults and breakpoint hits */
    bool broken;            /* the driver has failed: detach */
    bool stopped;           /* a user owns this suspension */
    uint64_t loaded_module; /* the last one loaded since this was cleared */
    bool halt_at_modules;
};

/* Others may change the fields from `examined` on, `stopped` through session_set_stopped. */
extern struct session session;

/* `detached` is called when a detach has let the GPU go, before the driver tidies up. */
void session_init(int wakeup, void (*detached)(void));

static inline bool session_is_attached(void)
{
    return session.state == SESSION_RUNNING || session.state == SESSION_SUSPENDED;
}

/* Each succeeds at once when there is nothing to do. An attach blocks for as long as the driver
 * does, and is ERROR_STATE without a context. */
bool session_attach(bool urgent, struct error *error);
bool session_suspend(struct error *error);
void session_resume(void);
void session_detach(void);

/* Begins the quiet (agent/gate/quiet.h) that a detach needs and the caller ends. May resume. */
void session_await_quiet(void);

void session_set_stopped(bool stopped);

/* Handles and acknowledges the events that have come; the second also waits for one. */
void session_handle_events(void);
void session_await_events(int64_t deadline);

/* The resident warps of every device, while suspended. Valid until session_warps_moved or the
 * resume. */
const gpu_warps *session_warps(struct error *error);
void session_warps_moved(void);

/* Bit n is set when device n has a context. */
uint64_t session_devices(void);

/* How long the GPU has been suspended in all, and how many attaches there were. */
int64_t session_time_suspended(void);
uint64_t session_attaches(void); /* any thread */
