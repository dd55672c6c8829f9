/* NCCL's operations: each is recorded when it is called, and placed in a stream when its kernel is
 * launched. Any thread of the program. */
#pragma once

#include "agent/record/communicators.h"
#include "agent/runtime/driver.h"

/* Names an operation until NCCL tells its peer. Never 0. */
typedef uint64_t operation_ticket;

/* communicator_find(), for any thread. */
struct record_communicator *operations_open(uint64_t id, uint32_t rank, uint32_t size,
                                            const char *name);
void operations_close(struct record_communicator *communicator);

uint32_t operations_new_batch(void);

/* It is to run in the stream with that handle, which has taken calls up to `position`. */
operation_ticket operations_call(const struct operation *operation, word handle, uint64_t position);

/* It is to run whenever a graph does that is made of the capture now open in that stream. */
operation_ticket operations_capture(const struct operation *operation, word handle);

/* It has been launched already. */
void operations_add(const struct operation *operation, const struct record_launch *launch);

void operations_set_peer(operation_ticket ticket, uint32_t peer);

/* One of NCCL's kernels, or a graph that has operations, is about to go to the driver. */
void operations_launch(const struct record_launch *launch);

/* A group has ended. Those of its operations that took no kernel, as with copy engines, end with
 * what has been added to `stream` since they were called. */
void operations_end_batch(uint32_t batch, const struct record_stream *stream);

/* `executable` has been made of `graph`. Returns whether it has operations. */
bool operations_instantiate(word executable, word graph, bool has_nccl_kernels);
void operations_forget_graph(word executable);
