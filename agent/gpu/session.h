/* The attach life cycle (docs/architecture.md), and all that is known through the debugger API:
 *
 *     standby -> attaching -> running <-> suspended -> detaching -> standby
 *
 * It knows how to take each step; agent/control/debugger.c decides when. The debugger thread
 * only. */
#pragma once

#include "agent/gpu/modules.h"
#include "agent/gpu/rule.h"
#include "agent/gpu/traps.h"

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

struct fault {
    struct gpu_thread place; /* only the device and SM, without a warp */
    bool has_warp;
    uint32_t code;
    uint64_t pc;
};

/* See faults.h. */
struct session_faults {
    VECTOR(struct fault) pending;
    /* Contexts that have failed. Their device goes on showing the exception, even to a later
     * attach. */
    VECTOR(struct session_context) failed;
    /* What such a device showed last, which it may go on showing once the context has gone. */
    api_exceptions leftovers[GPU_DEVICE_LIMIT];
};

struct session;

struct session_listener {
    /* A module, or more of its functions, has loaded; and before it goes. */
    void (*module_loaded)(struct session *session, struct module *module);
    void (*module_unloading)(struct session *session, const struct module *module);
    /* A detach has let the GPU go, and the driver is about to tidy up. */
    void (*detached)(struct session *session);
};

/* Set the first two, and zero the rest. */
struct session {
    int wakeup; /* sent by the driver's events */
    struct session_listener listener;

    /* Others may change these, `stopped` through session_set_stopped. */
    bool examined;          /* this suspension has had its look for faults and breakpoint hits */
    bool broken;            /* the driver has failed: detach */
    bool stopped;           /* a user owns this suspension */
    uint64_t loaded_module; /* the last one loaded since this was cleared */
    bool halt_at_modules;
    trap_list traps;
    struct session_faults faults;

    enum session_state state;
    VECTOR(struct session_context) contexts;
    module_list modules;
    int64_t running_since; /* the attach, or the last resume */
    bool halted;           /* the GPU has stopped by itself, and wants a look */
    bool unresponsive;     /* a call has timed out since the attach: see turn.h */

    uint32_t device_count;
    bool completed; /* the attach or detach that is under way */
    int64_t suspended_since;
    int64_t time_suspended;
    gpu_warps warps;
    bool warps_read;
};

static inline bool session_is_attached(const struct session *session)
{
    return session->state == SESSION_RUNNING || session->state == SESSION_SUSPENDED;
}

/* Each succeeds at once when there is nothing to do. An attach asks the attach rule, blocks for as
 * long as the driver does, and is ERROR_STATE without a context. It excludes the birth and death of
 * contexts, which the caller admits again. */
bool session_attach(struct session *session, struct attach_terms *terms, struct error *error);
bool session_suspend(struct session *session, struct error *error);
void session_resume(struct session *session);
void session_detach(struct session *session);

/* Holds the program's calls back, as a detach needs, until the caller's hold_end(). May resume. */
void session_clear_driver(struct session *session);

void session_set_stopped(struct session *session, bool stopped);

/* Handles and acknowledges the events that have come; the second also waits for one. */
void session_handle_events(struct session *session);
void session_await_events(struct session *session, int64_t deadline);

/* The resident warps of every device, while suspended. Valid until session_warps_moved or the
 * resume. */
const gpu_warps *session_warps(struct session *session, struct error *error);
void session_warps_moved(struct session *session);

/* Bit n is set when device n has a context. */
uint64_t session_devices(const struct session *session);

/* How long the GPU has been suspended in all. */
int64_t session_time_suspended(const struct session *session);
