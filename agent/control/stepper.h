/* Moves one warp of a stopped GPU. The driver's own stepping blocks for ever when the warp waits
 * for others, so each move first shows from the code that it will end; where it cannot, the whole
 * GPU runs to a breakpoint, under a deadline. The debugger thread only. */
#pragma once

#include "agent/control/breakpoints.h"
#include "agent/control/request.h"

struct stepper {
    struct session *session;
    const struct request *request;
    struct gpu_thread thread; /* whose progress counts */
    struct gpu_warp warp;     /* as it is now */
    struct module *module;    /* that holds the warp's pc; may be NULL */
    bool may_be_waiting;      /* it has not moved yet, so it may be inside a barrier */
    uint64_t last_test;       /* the mbarrier test that it passed last */

    bool over; /* no further move is made */
    const char *note;
    struct breakpoint *hit;
    struct gpu_thread hit_thread;
    bool faulted;
    struct error error; /* code ERROR_NONE, unless the driver failed */
};

/* `settled` says that the warp is known not to be waiting inside a barrier. */
void stepper_begin(struct stepper *stepper, const struct request *request, struct gpu_thread thread,
                   bool settled);

/* The pc of the lanes that run next, which need not include the stepper's thread. */
static inline uint64_t stepper_pc(const struct stepper *stepper)
{
    return gpu_warp_pc(&stepper->warp);
}

static inline bool stepper_thread_is_active(const struct stepper *stepper)
{
    return stepper->warp.active_lanes >> stepper->thread.lane & 1;
}

/* Runs one instruction, or a stretch without jumps that ends at `limit` at the latest. With
 * `over_calls`, a call that is sure to return counts as one instruction. */
void stepper_advance(struct stepper *stepper, uint64_t limit, bool over_calls);

/* Runs to `pc` in one move, if the warp is sure to get there, or to exit, by itself. `returns` says
 * that `pc` is where the current function returns to. False when it made no move. */
bool stepper_leap(struct stepper *stepper, uint64_t pc, bool returns);
