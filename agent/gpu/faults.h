/* GPU exceptions while attached, which the driver shows to the debugger instead of the program
 * (docs/driver.md). The debugger thread only. */
#pragma once

#include "agent/gpu/gpu.h"
#include "base/json.h"

/* On a running GPU: whether a suspension and faults_find are called for. */
bool faults_suspected(void);

/* On a suspended one: whether there are new faults, which then stay pending until delivered. */
bool faults_find(void);
bool faults_pending(void);

/* The first pending fault: its fields of a stop, which the caller owns, and its thread, if that is
 * still there. */
json_object *faults_json(void);
bool faults_thread(struct gpu_thread *thread);

/* Adds them all to a snapshot that has its first sample. */
void faults_describe(struct snapshot *snapshot);

/* Detaches, and makes the program fail as it would have without the agent. */
void faults_deliver(void);

/* For a program that is ending, or ending that context, and so has no call left to fail. */
void faults_discard(void);

/* A context has ended. The next may have the same handle. */
void faults_forget_context(uint64_t id);
