#include "agent/server/dispatch.h"

#include <string.h>

#include "agent/record/history.h"
#include "agent/server/feed.h"
#include "agent/server/methods.h"
#include "agent/server/pending.h"
#include "agent/server/status.h"

enum {
    DEFAULT_LAUNCHES = 100,
    READ_LIMIT = 4 << 20,
};

struct incoming {
    struct connection *connection;
    const connection_list *all;
    int wakeup;
    json_object *id;
    json_object *params;
};

/* Takes ownership of `result`. */
static bool answer(const struct incoming *incoming, json_object *result)
{
    connection_answer(incoming->connection, incoming->id, result);
    json_object_put(result);
    return true;
}

static bool serve_status(const struct incoming *incoming, struct error *error)
{
    (void)error;
    return answer(incoming, status_json());
}

static bool serve_launches(const struct incoming *incoming, struct error *error)
{
    uint32_t limit = DEFAULT_LAUNCHES;
    return json_read_u32(incoming->params, "limit", HISTORY_LAUNCHES, &limit, error) &&
           answer(incoming, status_launches_json(limit));
}

static bool serve_subscribe(const struct incoming *incoming, struct error *error)
{
    bool with_history = true;
    if (!json_read_boolean(incoming->params, "history", &with_history, error))
        return false;
    feed_flush(incoming->all);
    answer(incoming, json_object_new_object());
    feed_subscribe(incoming->connection, with_history);
    return true;
}

static bool serve_read(const struct incoming *incoming, struct error *error)
{
    struct buffer *held = &incoming->connection->held;
    uint64_t offset = 0;
    uint32_t size = READ_LIMIT;
    if (!json_read_u64(incoming->params, "offset", &offset, error) ||
        !json_read_u32(incoming->params, "size", READ_LIMIT, &size, error))
        return false;
    if (!held->size)
        return fail(error, ERROR_STATE, "this connection holds nothing to read");
    if (offset > held->size)
        return fail(error, ERROR_USAGE, "\"offset\" is past the end, at %zu", held->size);
    size_t taken = MINIMUM(size, held->size - offset);
    bool end = offset + taken == held->size;
    json_object *result = json_object_new_object();
    json_set_bytes(result, "data", held->data + offset, taken);
    json_set_boolean(result, "end", end);
    if (end)
        connection_drop_held(incoming->connection);
    return answer(incoming, result);
}

static bool serve_wait(const struct incoming *incoming, struct error *error)
{
    return pending_add(incoming->connection, incoming->id, NULL, incoming->params, incoming->wakeup,
                       error);
}

static bool serve_on_gpu(const struct incoming *incoming, const struct method *method,
                         struct error *error)
{
    if (method->allow > settings.allow)
        return fail(error, ERROR_DENIED, "this needs WARPSPY_ALLOW=%s, and the job runs with %s",
                    allow_name(method->allow), allow_name(settings.allow));
    return pending_add(incoming->connection, incoming->id, method, incoming->params,
                       incoming->wakeup, error);
}

static void call(const struct incoming *incoming, const char *name)
{
    static const struct {
        const char *name;
        bool (*serve)(const struct incoming *, struct error *);
    } local[] = {{"status", serve_status},
                 {"launches", serve_launches},
                 {"subscribe", serve_subscribe},
                 {"read", serve_read},
                 {"wait", serve_wait}};
    size_t i = 0;
    while (i < COUNT_OF(local) && strcmp(local[i].name, name) != 0)
        i++;
    const struct method *method = method_named(name);
    struct error error;
    if (i == COUNT_OF(local) && !method) {
        error_set(&error, ERROR_NOT_FOUND, "there is no method \"%.60s\"", name);
        if (incoming->id)
            message_put_error(&incoming->connection->output, incoming->id, MESSAGE_METHOD_NOT_FOUND,
                              error.message);
    } else if (!(method ? serve_on_gpu(incoming, method, &error)
                        : local[i].serve(incoming, &error))) {
        connection_refuse(incoming->connection, incoming->id, &error);
    }
}

static void handle(struct incoming incoming, json_object *message)
{
    struct buffer *output = &incoming.connection->output;
    const char *name = json_text(message, "method", NULL);
    incoming.id = json_get(message, "id");
    incoming.params = json_get(message, "params");
    if (json_object_is_type(incoming.id, json_type_object) ||
        json_object_is_type(incoming.id, json_type_array))
        message_put_error(output, NULL, MESSAGE_INVALID_REQUEST,
                          "\"id\" must be a number or a string");
    else if (!name || strcmp(json_text(message, "jsonrpc", ""), "2.0") != 0)
        message_put_error(output, incoming.id, MESSAGE_INVALID_REQUEST,
                          "a request is one object with \"jsonrpc\": \"2.0\" and a \"method\"");
    else if (incoming.params && !json_object_is_type(incoming.params, json_type_object))
        message_put_error(output, incoming.id, MESSAGE_INVALID_PARAMS,
                          "\"params\" must be an object");
    else
        call(&incoming, name);
}

void dispatch_requests(struct connection *connection, const connection_list *all, int wakeup)
{
    while (!connection_is_congested(connection) && !connection->broken) {
        struct error error;
        SCOPED_JSON json_object *message = NULL;
        enum message_status status =
            message_take(&connection->input, MESSAGE_REQUEST_LIMIT, &message, &error);
        if (status == MESSAGE_INCOMPLETE)
            return;
        if (status == MESSAGE_READY) {
            handle((struct incoming){.connection = connection, .all = all, .wakeup = wakeup},
                   message);
        } else if (status == MESSAGE_MALFORMED) {
            message_put_error(&connection->output, NULL, MESSAGE_PARSE_ERROR, error.message);
        } else {
            message_put_error(&connection->output, NULL, ERROR_LIMIT, error.message);
            buffer_consume(&connection->input, connection->input.size);
            connection->input_ended = true;
            return;
        }
    }
}
