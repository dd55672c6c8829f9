/* The host's side of a snapshot. Any of the agent's threads. */
#pragma once

#include "snapshot/snapshot.h"

/* From the agent's own records alone: it waits for nothing. */
void host_describe(struct snapshot *snapshot, const char *trigger);

/* Also asks the driver which streams are busy. `may_use_loader` must be
 * false while attached: its lock may be held by a thread that waits for our acknowledgement. */
void host_examine(struct snapshot *snapshot, const char *trigger, bool may_use_loader);

/* Asks again which streams are busy, and whether a later launch has run. */
void host_recheck(struct snapshot *snapshot);

struct session;
char *host_save(struct session *session, const char *trigger);
