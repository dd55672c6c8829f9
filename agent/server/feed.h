/* Sends events and launches to the subscribed connections. The server thread only. */
#pragma once

#include "agent/server/connection.h"

/* Sends what is new, and returns when to call again at the latest. */
int64_t feed_flush(const connection_list *connections);

/* Call feed_flush first, so that history and news meet without a gap. */
void feed_subscribe(struct connection *connection, bool with_history);
