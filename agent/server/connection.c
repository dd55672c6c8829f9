#include "agent/server/connection.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"

enum {
    READ_SIZE = 64 << 10
};

#define ACCEPT_BACKOFF (100 * MILLISECOND)

static size_t held_in_all;

static void turn_away(int socket, enum error_code code, const char *reason)
{
    SCOPED(buffer_deinit) struct buffer line = {0};
    message_put_error(&line, NULL, message_error_code(code), reason);
    send(socket, line.data, line.size, MSG_NOSIGNAL);
}

static bool is_trusted(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

struct connection *connection_accept(int listener, bool has_room)
{
    static owner_id last_number;
    int socket = DESCRIPTOR_OPEN(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket < 0) {
        /* Out of descriptors, the listener stays readable. */
        if (errno != EAGAIN)
            clock_sleep(ACCEPT_BACKOFF);
        return NULL;
    }
    struct connection *connection = NULL;
    if (!is_trusted(socket))
        turn_away(socket, ERROR_DENIED, "only the job's own user and root may connect");
    else if (!has_room)
        turn_away(socket, ERROR_LIMIT, "the agent has 128 connections already");
    else
        connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(socket);
        return NULL;
    }
    descriptor_keep(&connection->socket, socket);
    connection->number = ++last_number;
    return connection;
}

void connection_destroy(struct connection *connection)
{
    descriptor_close(&connection->socket);
    buffer_deinit(&connection->input);
    buffer_deinit(&connection->output);
    connection_drop_held(connection);
    free(connection);
}

bool connection_is_congested(const struct connection *connection)
{
    return connection->output.size - connection->sent > CONNECTION_OUTPUT_LIMIT ||
           connection->unanswered >= CONNECTION_REQUEST_LIMIT;
}

bool connection_hold(struct connection *connection, struct buffer *bytes, struct error *error)
{
    connection_drop_held(connection);
    if (bytes->size > CONNECTION_HELD_LIMIT - held_in_all)
        return fail(error, ERROR_LIMIT,
                    "the agent holds at most %d MiB for its clients: this needs %zu, and others "
                    "have yet to read %zu",
                    CONNECTION_HELD_LIMIT >> 20, bytes->size >> 20, held_in_all >> 20);
    held_in_all += bytes->size;
    connection->held = *bytes;
    *bytes = (struct buffer){0};
    return true;
}

void connection_drop_held(struct connection *connection)
{
    held_in_all -= connection->held.size;
    buffer_deinit(&connection->held);
    connection->held = (struct buffer){0};
}

void connection_receive(struct connection *connection)
{
    char bytes[READ_SIZE];
    ssize_t size = recv(descriptor_number(&connection->socket), bytes, sizeof bytes, 0);
    if (size > 0) {
        buffer_append(&connection->input, bytes, (size_t)size);
    } else if (size == 0) {
        /* The last line need not end in a newline. */
        buffer_append(&connection->input, "\n", 1);
        connection->input_ended = true;
    }
    connection->broken |= connection->input.failed || (size < 0 && errno != EAGAIN);
}

void connection_send(struct connection *connection)
{
    struct buffer *output = &connection->output;
    connection->broken |= output->failed;
    while (!connection->broken && connection->sent < output->size) {
        ssize_t size = send(descriptor_number(&connection->socket), output->data + connection->sent,
                            output->size - connection->sent, MSG_NOSIGNAL);
        if (size < 0) {
            connection->broken = errno != EAGAIN;
            break;
        }
        connection->sent += (size_t)size;
    }
    if (connection->sent == output->size) {
        buffer_deinit(output);
        *output = (struct buffer){0};
        connection->sent = 0;
    } else if (connection->sent > output->size / 2) {
        buffer_consume(output, connection->sent);
        connection->sent = 0;
    }
}

void connection_answer(struct connection *connection, json_object *id, json_object *result)
{
    if (id)
        message_put_result(&connection->output, id, result);
}

void connection_refuse(struct connection *connection, json_object *id, const struct error *error)
{
    if (id)
        message_put_error(&connection->output, id, message_error_code(error->code), error->message);
}
