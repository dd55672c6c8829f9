/* A connection to one agent (docs/protocol.md). Deadlines are by clock_now(), or NEVER. One thread
 * at a time for each client. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/json.h"
#include "snapshot/snapshot.h"

struct client;

#define SCOPED_CLIENT SCOPED(client_release)

/* Connects to the socket at `path`. To find one, see ctl/client/agents.h. */
struct client *client_connect(const char *path, struct error *error);
void client_destroy(struct client *client);

static inline void client_release(struct client **client)
{
    client_destroy(*client);
}

/* Makes every later request that does not say otherwise carry "lease": true. */
void client_use_lease(struct client *client);

/* Whether later requests that do not say otherwise carry "force": true. */
void client_set_force(struct client *client, bool force);

/* What an attach risks where the agent has refused one; it follows the way to ask, as a verb. */
#define CLIENT_FORCE_RISK                                                                      \
    "attaches anyway, which deadlocks the job if a running kernel waits for work that is not " \
    "queued yet"

/* Sends a request and waits for its result, which the caller owns. `params` is borrowed and may be
 * NULL. The agent is given the deadline as `timeout`, and a little longer to say that it passed.
 * An error reply keeps its code; a closed connection is ERROR_NO_AGENT; client_interrupt() makes
 * it ERROR_FAILED. Events that arrive meanwhile are queued. */
json_object *client_call(struct client *client, const char *method, json_object *params,
                         int64_t deadline, struct error *error);

/* The two halves of client_call(), for several requests in flight or for showing progress. After
 * ERROR_TIMEOUT from client_receive() the reply can be waited for again. */
bool client_send(struct client *client, const char *method, json_object *params, int64_t deadline,
                 int64_t *id, struct error *error);
json_object *client_receive(struct client *client, int64_t id, int64_t deadline,
                            struct error *error);

/* Whether the reply has arrived, so that client_receive() would not wait. Reads nothing. */
bool client_answered(const struct client *client, int64_t id);

/* The parameters of the next `event`, which the caller owns. With a deadline of 0 it takes only
 * what has arrived: ERROR_TIMEOUT then means none. Drain it that way before polling the
 * descriptor, since events may already be queued. */
json_object *client_event(struct client *client, int64_t deadline, struct error *error);
int client_descriptor(const struct client *client);

/* Whether the agent has closed the connection. */
bool client_closed(const struct client *client);

/* The agent's pid as this process numbers it; 0 when it is outside our pid namespace. */
uint32_t client_peer_pid(const struct client *client);

/* Ends the wait that a signal handler interrupted. Async-signal-safe. */
void client_interrupt(void);

/* Calls a method that leaves bytes with the connection (`dump`, `image`), and appends them. */
bool client_fetch(struct client *client, const char *method, json_object *params, int64_t deadline,
                  struct buffer *bytes, struct error *error);

/* Calls `dump` with `params` and fills an empty snapshot. */
bool client_snapshot(struct client *client, json_object *params, int64_t deadline,
                     struct snapshot *snapshot, struct error *error);

/* The same for a caller that needs warps: it asks for them, and fails as client_require_warps(). */
bool client_warps(struct client *client, int64_t samples, int64_t interval, int64_t deadline,
                  struct snapshot *snapshot, struct error *error);

/* Fails unless the snapshot has samples or the GPU was idle: ERROR_UNSAFE where the agent refused
 * to attach. */
bool client_require_warps(const struct snapshot *snapshot, struct error *error);

/* Whether a dump's `params` decline the evidence. */
bool client_dump_is_quick(json_object *params);

/* client_snapshot, which meanwhile reads the GPUs' health unless the dump is quick. */
bool client_snapshot_with_health(struct client *client, json_object *params, int64_t deadline,
                                 struct snapshot *snapshot, struct error *error);
