/* Why a suspended GPU has stopped: a fault, a breakpoint or a module load. The debugger thread
 * only. */
#pragma once

#include "agent/control/breakpoints.h"

/* Looks once for each suspension, since resuming steps over a breakpoint and forgets a fault. May
 * begin a stop, save a snapshot, or leave a fault pending. */
void examine_suspension(void);

/* A synchronization of the program's waits for such a look before it may report success. These say
 * when one is due, or NEVER; and make it, which leaves the GPU suspended. */
int64_t examine_check_due(void);
void examine_check(void);

/* The part about faults alone. Returns whether it found any. */
bool examine_faults(void);

/* Counts a hit by this warp at its pc. Returns the breakpoint that wants a stop for it, with the
 * thread in `*thread`; or NULL. */
struct breakpoint *examine_hit(const struct gpu_warp *warp, struct gpu_thread *thread);

void examine_stop_at(struct breakpoint *breakpoint, struct gpu_thread thread);
