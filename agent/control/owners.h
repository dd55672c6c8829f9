/* Who a stop, a breakpoint or an attach belongs to (docs/protocol.md). Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A positive owner is a connection's number. */
typedef int64_t owner_id;

enum {
    OWNER_NONE = 0,
    OWNER_LEASE = -1,
    OWNER_PROCESS = -2, /* set up by a variable, for a job that nobody watches */
};

const char *owner_name(owner_id owner);

/* Makes the lease last at least `duration`, and at least WARPSPY_LEASE, from now. */
void lease_renew(int64_t duration);

/* It does not run out between these. */
void lease_begin_request(void);
void lease_end_request(int64_t duration);

/* NEVER during a request. */
int64_t lease_deadline(void);

/* Whether the lease owns anything, as the debugger thread last said. */
void lease_set_in_use(bool used);
bool lease_is_in_use(void);

/* Whether any client is connected, as the server thread last said. */
void clients_set_present(bool present);
bool clients_are_present(void);
