/* From a connection's input to its methods. The server thread only. */
#pragma once

#include "agent/server/connection.h"

/* Takes whole requests off the input until it is congested. The debugger thread signals `wakeup`.
 */
void dispatch_requests(struct connection *connection, const connection_list *all, int wakeup);
