/* Whether attaching is possible and wise. Any thread, after readiness_establish. */
#pragma once

#include "agent/gpu/rule.h"
#include "snapshot/snapshot.h"

/* Once, on the thread that called cuInit, before the first context. Logs what is wrong. */
void readiness_establish(void);

/* Before each context is created. The first time, it tries the debugger API, which by then is known
 * not to cost the program its core dumps. */
void readiness_check(void);

/* Why the debugger API cannot be used at all; NULL when it can. */
const char *readiness_obstacle(void);

/* What attaching would cost the job besides time; NULL for nothing. While there is one, attach
 * only when a user asks. */
const char *readiness_warning(void);

/* Rules out every later attach, and logs it. */
void readiness_give_up(const char *reason);

/* The program has turned on the driver's core dumps, or begun to use CUPTI. Also before cuInit. */
void readiness_note_core_dumps(void);
void readiness_note_profiler(void);

/* The debugger thread: before it asks the attach rule, and once that has said yes. */
bool readiness_confirm(const struct attach_terms *terms, struct error *error);
void readiness_note_attach(void);

/* Adds a device as the driver API knows it. */
void readiness_describe_device(uint32_t ordinal, struct snapshot *snapshot);

/* Adds what only the driver API knows about the device. */
void readiness_complete_device(struct snapshot_device *device);
