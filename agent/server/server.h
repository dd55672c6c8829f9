/* The socket and the thread that serves it (docs/protocol.md). That thread never calls the driver,
 * so `status` answers whatever state the GPU is in. Any thread may call these. */
#pragma once

#include "base/error.h"

/* If the program closes the socket, or anything removes it, it is made again within 2 s. */
bool server_start(struct error *error);

/* After a change that a `wait` may be waiting for. */
void server_wake(void);

/* Tells the clients that the program is ending, waits briefly for that, and removes the socket. */
void server_stop(void);

/* In a forked child: closes its copies of the descriptors, and nothing else. */
void server_disown(void);
