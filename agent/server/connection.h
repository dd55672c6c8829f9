/* One client. The server thread only. */
#pragma once

#include "agent/control/owners.h"
#include "agent/runtime/descriptor.h"
#include "base/vector.h"
#include "ipc/message.h"

enum {
    CONNECTION_LIMIT = 128,
    CONNECTION_REQUEST_LIMIT = 32,
    CONNECTION_OUTPUT_LIMIT = 1 << 20,
    CONNECTION_HELD_LIMIT = 512 << 20, /* for all connections together */
};

struct connection {
    struct descriptor socket;
    owner_id number;
    struct buffer input;
    struct buffer output;
    size_t sent;        /* of `output` */
    struct buffer held; /* for `read` */
    unsigned unanswered;
    bool subscribed;
    uint64_t dropped; /* events that it has not been told it missed */
    bool may_own;     /* it has made a request of the debugger thread */
    bool input_ended; /* it closes once everything is answered and sent */
    bool broken;
};

typedef VECTOR(struct connection *) connection_list;

/* Admits the same user and root, and tells any other why not. NULL when nobody was admitted. */
struct connection *connection_accept(int listener, bool has_room);
void connection_destroy(struct connection *connection);

/* Whether it has stopped reading its answers, or waits for too many. */
bool connection_is_congested(const struct connection *connection);

/* Moves `bytes` into `held`, in place of what was there. After a failure it holds nothing. */
bool connection_hold(struct connection *connection, struct buffer *bytes, struct error *error);
void connection_drop_held(struct connection *connection);

void connection_receive(struct connection *connection);
void connection_send(struct connection *connection);

/* `id` and `result` are borrowed. A request without an id gets no answer. */
void connection_answer(struct connection *connection, json_object *id, json_object *result);
void connection_refuse(struct connection *connection, json_object *id, const struct error *error);
