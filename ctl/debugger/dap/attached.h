/* A process that the adapter attached to, and did not launch. The main thread only. */
#pragma once

#include "ctl/client/client.h"

/* Asks the agent's process to end, and after a few seconds makes it. Fails, and signals nothing,
 * unless that very process is at the other end of the socket and has a pid here. */
bool attached_terminate(struct client *client, int64_t deadline, struct error *error);
