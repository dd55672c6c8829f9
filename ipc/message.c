#include "ipc/message.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* How many times the line limit a parsed message may take. */
    MEMORY_FACTOR = 16
};

enum message_status message_take(struct buffer *input, size_t limit, json_object **message,
                                 struct error *error)
{
    buffer_consume(input, strspn(buffer_text(input), " \t\r\n"));
    const char *line = buffer_text(input);
    const char *end = memchr(line, '\n', input->size);
    size_t length = end ? (size_t)(end - line) : input->size;
    if (length > limit) {
        error_set(error, ERROR_LIMIT, "a message is longer than the limit of %zu bytes", limit);
        return MESSAGE_TOO_LONG;
    }
    if (!end)
        return MESSAGE_INCOMPLETE;
    size_t memory_limit = MAXIMUM(limit, MESSAGE_REQUEST_LIMIT) * MEMORY_FACTOR;
    json_object *parsed = json_parse(line, length, MESSAGE_DEPTH_LIMIT, memory_limit, error);
    buffer_consume(input, length + 1);
    if (!parsed)
        return MESSAGE_MALFORMED;
    *message = parsed;
    return MESSAGE_READY;
}

static void put_member(struct buffer *out, const char *key, json_object *value)
{
    buffer_printf(out, ",\"%s\":", key);
    json_write(value, out);
}

static void put_text_member(struct buffer *out, const char *key, const char *text)
{
    SCOPED_JSON json_object *value = json_new_text(text);
    put_member(out, key, value);
}

static void put_start(struct buffer *out)
{
    buffer_printf(out, "{\"jsonrpc\":\"2.0\"");
}

static void put_end(struct buffer *out)
{
    buffer_printf(out, "}\n");
}

static void put_call(struct buffer *out, const char *method, json_object *params)
{
    put_text_member(out, "method", method);
    if (params)
        put_member(out, "params", params);
    put_end(out);
}

void message_put_request(struct buffer *out, int64_t id, const char *method, json_object *params)
{
    put_start(out);
    buffer_printf(out, ",\"id\":%" PRId64, id);
    put_call(out, method, params);
}

void message_put_notification(struct buffer *out, const char *method, json_object *params)
{
    put_start(out);
    put_call(out, method, params);
}

void message_put_result(struct buffer *out, json_object *id, json_object *result)
{
    put_start(out);
    put_member(out, "id", id);
    if (result)
        put_member(out, "result", result);
    else
        buffer_printf(out, ",\"result\":{}");
    put_end(out);
}

void message_put_error(struct buffer *out, json_object *id, int code, const char *text)
{
    put_start(out);
    put_member(out, "id", id);
    buffer_printf(out, ",\"error\":{\"code\":%d", code);
    put_text_member(out, "message", text);
    buffer_printf(out, "}");
    put_end(out);
}

int message_error_code(enum error_code code)
{
    return code == ERROR_USAGE ? MESSAGE_INVALID_PARAMS : (int)code;
}
