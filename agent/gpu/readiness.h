/* Whether attaching is possible and wise. Any thread, after readiness_establish. */
#pragma once

#include "snapshot/snapshot.h"

/* Once, on the thread that called cuInit, before the first context. Logs what is wrong. */
void readiness_establish(void);

/* Why the debugger API cannot be used at all; NULL when it can. */
const char *readiness_obstacle(void);

/* What attaching would cost the job besides time; NULL for nothing. While there is one, attach
 * only when a user asks. */
const char *readiness_warning(void);

/* Rules out every later attach, and logs it. */
void readiness_give_up(const char *reason);

/* The debugger thread, just before an attach. `urgent` dips into the descriptors that are otherwise
 * left to the job. */
bool readiness_confirm(bool urgent, struct error *error);

/* Adds what only the driver API knows about the device. */
void readiness_complete_device(struct snapshot_device *device);
