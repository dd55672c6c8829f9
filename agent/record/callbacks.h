/* Host functions that streams have still to run or are running. Any thread. */
#pragma once

#include "agent/runtime/driver.h"
#include "snapshot/snapshot.h"

struct callback;

/* NULL without a function, or with 4,096 pending: then queue the program's function as it is. */
struct callback *callback_create(const char *call, uint32_t thread, word stream, void *function,
                                 void *data);
void callback_destroy(struct callback *callback);

/* For the driver to call in place of a CUhostFn and of a CUstreamCallback. They destroy it. */
void callback_run(struct callback *callback);
void callback_run_with_status(word stream, int status, struct callback *callback);

/* Adds a wait for each, without its symbol. */
void callbacks_describe(struct snapshot *snapshot);
