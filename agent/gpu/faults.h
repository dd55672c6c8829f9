/* GPU exceptions while attached, which the driver shows to the debugger instead of the program
 * (docs/driver.md). The debugger thread only. */
#pragma once

#include "agent/gpu/session.h"
#include "base/json.h"

/* On a running GPU: whether a suspension and faults_find are called for. */
bool faults_suspected(struct session *session);

/* On a suspended one: whether there are new faults, which then stay pending until delivered. */
bool faults_find(struct session *session);
bool faults_pending(struct session *session);

/* The first pending fault: its fields of a stop, which the caller owns, and its thread, if that is
 * still there. */
json_object *faults_json(struct session *session);
bool faults_thread(struct session *session, struct gpu_thread *thread);

/* Adds them all to a snapshot that has its first sample. */
void faults_describe(struct session *session, struct snapshot *snapshot);

/* Detaches, and makes the program fail as it would have without the agent. */
void faults_deliver(struct session *session);

/* For a program that is ending, or ending that context, and so has no call left to fail. */
void faults_discard(struct session *session);
