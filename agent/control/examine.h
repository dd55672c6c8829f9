/* Why a suspended GPU has stopped: a fault, a breakpoint or a module load. The debugger thread
 * only. */
#pragma once

#include "agent/control/breakpoints.h"

/* Saves a snapshot of the suspended GPU. Returns its path, from malloc; or NULL. */
typedef char *snapshot_saver(struct session *session, const char *trigger);
void examine_init(snapshot_saver *save);

/* Looks once for each suspension, since resuming steps over a breakpoint and forgets a fault. May
 * begin a stop, save a snapshot, or leave a fault pending. */
void examine_suspension(struct session *session);

/* A synchronization of the program's waits for such a look before it may report success. These say
 * when one is due, or NEVER; and make it, which leaves the GPU suspended. */
int64_t examine_check_due(struct session *session);
void examine_check(struct session *session);

/* The part about faults alone. Returns whether it found any. */
bool examine_faults(struct session *session);

/* Counts a hit by this warp at its pc. Returns the breakpoint that wants a stop for it, with the
 * thread in `*thread`; or NULL. */
struct breakpoint *examine_hit(struct session *session, const struct gpu_warp *warp,
                               struct gpu_thread *thread);

void examine_stop_at(struct session *session, struct breakpoint *breakpoint,
                     struct gpu_thread thread);
