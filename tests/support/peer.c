#include "tests/support/peer.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ipc/discovery.h"
#include "ipc/message.h"
#include "snapshot/file.h"

/* What tests never free. */
static VECTOR(void *) owned;

static void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    cr_assert(memory && vector_append(&owned, memory));
    return memory;
}

json_object *member_at(json_object *object, const char *path)
{
    while (*path && object) {
        char key[NAME_MAX];
        size_t length = strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", (int)length, path);
        path += length + (path[length] == '.');
        object = json_object_is_type(object, json_type_array)
                     ? json_object_array_get_idx(object, strtoul(key, NULL, 0))
                     : json_get(object, key);
    }
    return object;
}

const char *text_at(json_object *object, const char *path)
{
    json_object *member = member_at(object, path);
    if (json_object_is_type(member, json_type_string))
        return json_object_get_string(member);
    return json_object_to_json_string_ext(member, JSON_C_TO_STRING_PLAIN);
}

int64_t number_at(json_object *object, const char *path)
{
    cr_assert(member_at(object, path), "no %s in %s", path, text_at(object, ""));
    return (int64_t)strtoull(text_at(object, path), NULL, 0);
}

static bool try_connect(struct peer *peer)
{
    const char *path;
    return job_files(peer->job, "*.sock", &path) && discovery_connect(path, &peer->socket, NULL);
}

struct peer *peer_connect(struct job *job)
{
    struct peer *peer = allocate(sizeof *peer);
    peer->job = job;
    peer->backlog = job_keep(json_object_new_array());
    job_await(job, try_connect(peer));
    fcntl(peer->socket, F_SETFL, 0);
    return peer;
}

void peer_close(struct peer *peer)
{
    close(peer->socket);
    peer->socket = -1;
}

json_object *peer_receive(struct peer *peer)
{
    if (!job_read_line(peer->job, peer->socket, &peer->unread))
        return NULL;
    json_object *message = NULL;
    cr_assert_eq(message_take(&peer->unread, MESSAGE_REPLY_LIMIT, &message, NULL), MESSAGE_READY);
    return job_keep(message);
}

/* Takes the oldest message whose member at `path` reads `wanted`. */
static json_object *take(struct peer *peer, const char *path, const char *wanted)
{
    for (size_t index = 0;; index++) {
        if (index == json_length(peer->backlog)) {
            json_object *message = peer_receive(peer);
            cr_assert(message, "the agent hung up before %s %s\n%s", path, wanted,
                      job_log(peer->job));
            json_push(peer->backlog, json_object_get(message));
        }
        json_object *message = json_object_array_get_idx(peer->backlog, index);
        if (strcmp(text_at(message, path), wanted) == 0) {
            json_object_array_del_idx(peer->backlog, index, 1);
            return message;
        }
    }
}

json_object *peer_reply(struct peer *peer, int64_t id)
{
    return take(peer, "id", text_at(job_keep(json_object_new_int64(id)), ""));
}

json_object *peer_event(struct peer *peer, const char *kind)
{
    return json_get(take(peer, "params.kind", kind), "params");
}

__attribute__((format(printf, 3, 0))) static int64_t
send_request(struct peer *peer, const char *method, const char *format, va_list arguments)
{
    SCOPED_FREE char *text = NULL;
    cr_assert_geq(vasprintf(&text, format, arguments), 0);
    SCOPED_JSON json_object *parameters = json_tokener_parse(text);
    cr_assert(parameters, "not JSON: %s", text);
    SCOPED(buffer_deinit) struct buffer line = {0};
    message_put_request(&line, ++peer->last_id, method, parameters);
    cr_assert_eq(write(peer->socket, line.data, line.size), (ssize_t)line.size,
                 "cannot send %s\n%s", method, job_log(peer->job));
    return peer->last_id;
}

static json_object *outcome(struct peer *peer, const char *method, const char *key)
{
    json_object *reply = peer_reply(peer, peer->last_id);
    cr_assert(json_get(reply, key), "%s has no %s: %s\n%s", method, key, text_at(reply, ""),
              job_log(peer->job));
    return json_get(reply, key);
}

#define SEND(peer, method, format)                     \
    do {                                               \
        va_list arguments;                             \
        va_start(arguments, format);                   \
        send_request(peer, method, format, arguments); \
        va_end(arguments);                             \
    } while (0)

int64_t peer_send(struct peer *peer, const char *method, const char *format, ...)
{
    SEND(peer, method, format);
    return peer->last_id;
}

json_object *peer_call(struct peer *peer, const char *method, const char *format, ...)
{
    SEND(peer, method, format);
    return outcome(peer, method, "result");
}

json_object *peer_refusal(struct peer *peer, const char *method, const char *format, ...)
{
    SEND(peer, method, format);
    return outcome(peer, method, "error");
}

void peer_read_held(struct peer *peer, struct buffer *bytes)
{
    json_object *part;
    do {
        part = peer_call(peer, "read", "{'offset': %zu}", bytes->size);
        cr_assert(json_read_bytes(part, "data", bytes, NULL));
    } while (!json_boolean(part, "end"));
}

const struct snapshot *peer_dump(struct peer *peer, const char *parameters)
{
    int64_t size = number_at(peer_call(peer, "dump", "%s", parameters), "size");
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    peer_read_held(peer, &bytes);
    cr_assert_eq(bytes.size, (size_t)size);
    struct snapshot *snapshot = allocate(sizeof *snapshot);
    struct error error;
    cr_assert(snapshot_decode(bytes.data, bytes.size, snapshot, &error), "%s", error.message);
    return snapshot;
}
