#include "ctl/client/client.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>

#include "ipc/discovery.h"
#include "ipc/message.h"

/* How long past a deadline the agent's own, better, account of the timeout is waited for. */
#define REPLY_GRACE SECOND
/* An interrupt that comes just before poll() is noticed after this long. */
#define POLL_SLICE (200 * MILLISECOND)
#define UNBOUNDED_TIMEOUT (SECOND * 3600 * 24 * 365)

enum {
    RECEIVE_CHUNK = 256 << 10,
    KEPT_REPLIES = 256, /* beyond these the oldest go: nobody is coming for them */
    KEPT_EVENTS = 16384,
};

typedef VECTOR(json_object *) message_queue;

struct client {
    int descriptor;
    bool leased;
    bool forced;
    bool closed;
    struct error closure; /* why */
    int64_t last_id;
    struct buffer input;
    struct buffer output;
    message_queue replies;
    message_queue events;
};

static atomic_bool interrupted;

void client_interrupt(void)
{
    interrupted = true;
}

struct client *client_connect(const char *path, struct error *error)
{
    SCOPED_FREE struct client *client = calloc(1, sizeof *client);
    if (!client) {
        (void)fail_memory(error);
        return NULL;
    }
    return discovery_connect(path, &client->descriptor, error) ? TAKE(client) : NULL;
}

static void empty_queue(message_queue *queue)
{
    vector_each (message, queue)
        json_object_put(*message);
    vector_deinit(queue);
}

void client_destroy(struct client *client)
{
    if (!client)
        return;
    close(client->descriptor);
    buffer_deinit(&client->input);
    buffer_deinit(&client->output);
    empty_queue(&client->replies);
    empty_queue(&client->events);
    free(client);
}

void client_use_lease(struct client *client)
{
    client->leased = true;
}

void client_set_force(struct client *client, bool force)
{
    client->forced = force;
}

int client_descriptor(const struct client *client)
{
    return client->descriptor;
}

bool client_closed(const struct client *client)
{
    return client->closed;
}

uint32_t client_peer_pid(const struct client *client)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    getsockopt(client->descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return (uint32_t)peer.pid;
}

static json_object *dequeue(message_queue *queue, json_object **entry)
{
    json_object *message = *entry;
    vector_remove(queue, entry);
    return message;
}

static void enqueue(message_queue *queue, size_t limit, json_object *message)
{
    if (queue->count == limit)
        json_object_put(dequeue(queue, queue->items));
    if (vector_append(queue, message))
        json_object_get(message);
}

static void describe_refusal(json_object *refusal, struct error *error)
{
    int64_t code = json_integer(refusal, "code", ERROR_FAILED);
    const char *message = json_text(refusal, "message", "the agent gave no reason");
    if (code == MESSAGE_METHOD_NOT_FOUND)
        error_set(error, ERROR_UNAVAILABLE, "%s (is the agent older than this warpspy?)", message);
    else if (code == MESSAGE_INVALID_PARAMS)
        error_set(error, ERROR_USAGE, "%s", message);
    else if (code == ERROR_UNSAFE)
        error_set(error, ERROR_UNSAFE, "did not attach: %s", message);
    else
        error_set(error, code > 0 && code < ERROR_UNSAFE ? (enum error_code)code : ERROR_FAILED,
                  "%s", message);
}

static void route(struct client *client, json_object *message)
{
    if (json_get(message, "id")) {
        enqueue(&client->replies, KEPT_REPLIES, message);
    } else if (json_get(message, "error")) {
        /* It answers no request, so it is about the connection: refused, or unreadable. */
        describe_refusal(json_get(message, "error"), &client->closure);
        client->closed = true;
    } else if (strcmp(json_text(message, "method", ""), "event") == 0 &&
               json_get(message, "params")) {
        enqueue(&client->events, KEPT_EVENTS, json_get(message, "params"));
    }
}

static void route_input(struct client *client)
{
    while (!client->closed) {
        SCOPED_JSON json_object *message = NULL;
        enum message_status status =
            message_take(&client->input, MESSAGE_REPLY_LIMIT, &message, &client->closure);
        if (status == MESSAGE_INCOMPLETE)
            return;
        if (status == MESSAGE_READY) {
            route(client, message);
        } else {
            error_prefix(&client->closure, "cannot read the agent's reply");
            client->closed = true;
        }
    }
}

static void receive_input(struct client *client)
{
    char chunk[RECEIVE_CHUNK];
    ssize_t count = recv(client->descriptor, chunk, sizeof chunk, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (count <= 0) {
        error_set(&client->closure, ERROR_NO_AGENT,
                  "the agent closed the connection: has the program ended?");
        client->closed = true;
        return;
    }
    buffer_append(&client->input, chunk, (size_t)count);
    if (client->input.failed) {
        (void)fail_memory(&client->closure);
        client->closed = true;
    }
    /* Only now, so that a reply of megabytes is not searched again for every chunk. */
    if (memchr(chunk, '\n', (size_t)count) || client->input.size > MESSAGE_REPLY_LIMIT)
        route_input(client);
}

static void send_output(struct client *client)
{
    struct buffer *output = &client->output;
    ssize_t count =
        send(client->descriptor, output->data, output->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0)
        buffer_consume(output, (size_t)count);
    else if (errno != EAGAIN && errno != EINTR)
        buffer_consume(output, output->size); /* reading will tell why */
}

/* Moves some bytes either way, or fails because none will move in time. */
static bool exchange(struct client *client, int64_t deadline, struct error *error)
{
    if (client->closed)
        return fail(error, client->closure.code, "%s", client->closure.message);
    struct pollfd watch = {client->descriptor, POLLIN | (client->output.size ? POLLOUT : 0), 0};
    int ready = poll(&watch, 1, clock_poll_timeout(MINIMUM(deadline, clock_now() + POLL_SLICE)));
    if (ready > 0 && (watch.revents & POLLOUT))
        send_output(client);
    if (ready > 0 && (watch.revents & ~POLLOUT))
        receive_input(client);
    if (deadline && atomic_exchange(&interrupted, false))
        return fail(error, ERROR_FAILED, "interrupted");
    /* An agent that never stops talking must not keep us past the deadline for long either. */
    int64_t lateness = clock_now() - deadline;
    if (ready > 0 ? deadline && lateness > REPLY_GRACE : lateness >= 0)
        return fail(error, ERROR_TIMEOUT,
                    "the agent did not answer in time: is the program "
                    "frozen, or stopped by a signal or a debugger?");
    return true;
}

/* These neither wait nor own anything. Polling them must not keep a forgotten stop alive. */
static bool is_passive(const char *method)
{
    static const char *const methods[] = {"status", "launches", "subscribe", "read"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (strcmp(method, methods[i]) == 0)
            return true;
    }
    return false;
}

static json_object *complete_params(const struct client *client, const char *method,
                                    json_object *params, int64_t deadline)
{
    json_object *complete = json_object_new_object();
    if (!is_passive(method)) {
        json_set_seconds(complete, "timeout",
                         deadline == NEVER ? UNBOUNDED_TIMEOUT
                                           : MAXIMUM(deadline - clock_now(), MILLISECOND));
        if (client->leased)
            json_set_boolean(complete, "lease", true);
        if (client->forced)
            json_set_boolean(complete, "force", true);
    }
    if (json_object_is_type(params, json_type_object)) {
        json_object_object_foreach (params, key, value)
            json_set(complete, key, json_object_get(value));
    }
    return complete;
}

bool client_send(struct client *client, const char *method, json_object *params, int64_t deadline,
                 int64_t *id, struct error *error)
{
    interrupted = false;
    SCOPED_JSON json_object *complete = complete_params(client, method, params, deadline);
    SCOPED(buffer_deinit) struct buffer line = {0};
    message_put_request(&line, ++client->last_id, method, complete);
    if (line.size > MESSAGE_REQUEST_LIMIT)
        return fail(error, ERROR_LIMIT, "the request is longer than the limit of %d bytes",
                    MESSAGE_REQUEST_LIMIT);
    buffer_append(&client->output, line.data, line.size);
    if (!complete || line.failed || client->output.failed)
        return fail_memory(error);
    send_output(client);
    while (client->output.size) {
        if (!exchange(client, deadline, error))
            return false;
    }
    *id = client->last_id;
    return true;
}

static json_object **find_reply(const struct client *client, int64_t id)
{
    vector_each (reply, &client->replies) {
        if (json_integer(*reply, "id", 0) == id)
            return reply;
    }
    return NULL;
}

bool client_answered(const struct client *client, int64_t id)
{
    return find_reply(client, id) != NULL;
}

json_object *client_receive(struct client *client, int64_t id, int64_t deadline,
                            struct error *error)
{
    while (!client_answered(client, id)) {
        if (!exchange(client, deadline, error))
            return NULL;
    }
    SCOPED_JSON json_object *reply = dequeue(&client->replies, find_reply(client, id));
    json_object *result = json_get(reply, "result");
    if (json_object_is_type(result, json_type_object))
        return json_object_get(result);
    describe_refusal(json_get(reply, "error"), error);
    return NULL;
}

json_object *client_call(struct client *client, const char *method, json_object *params,
                         int64_t deadline, struct error *error)
{
    int64_t id;
    if (!client_send(client, method, params, deadline, &id, error))
        return NULL;
    return client_receive(client, id, deadline == NEVER ? NEVER : deadline + REPLY_GRACE, error);
}

json_object *client_event(struct client *client, int64_t deadline, struct error *error)
{
    while (client->events.count == 0) {
        if (!exchange(client, deadline, error))
            return NULL;
    }
    return dequeue(&client->events, client->events.items);
}
