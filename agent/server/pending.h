/* Requests that cannot be answered at once: `wait`, and those that the debugger thread serves.
 * Deadlines are kept here, so they hold even when that thread is stuck. The server thread only. */
#pragma once

#include "agent/control/request.h"
#include "agent/server/connection.h"

/* With a NULL method it is a `wait`. `id` and `params` are borrowed. */
bool pending_add(struct connection *connection, json_object *id, const struct method *method,
                 json_object *params, int wakeup, struct error *error);

/* Answers what is done or overdue, and returns the next deadline. */
int64_t pending_settle(bool program_ended);

/* Before a connection is destroyed. */
void pending_abandon(const struct connection *connection);
