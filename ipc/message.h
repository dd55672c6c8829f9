/* JSON-RPC 2.0, one message a line (docs/protocol.md). One thread at a time for each buffer. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

enum {
    PROTOCOL_VERSION = 1,
    MESSAGE_REQUEST_LIMIT = 1 << 20, /* bytes in a line that the agent reads */
    MESSAGE_REPLY_LIMIT = 64 << 20,  /* bytes in a line that a client reads */
    MESSAGE_DEPTH_LIMIT = 16,
};

/* JSON-RPC's own error codes. Every other error carries its `enum error_code`. */
enum {
    MESSAGE_PARSE_ERROR = -32700,
    MESSAGE_INVALID_REQUEST = -32600,
    MESSAGE_METHOD_NOT_FOUND = -32601,
    MESSAGE_INVALID_PARAMS = -32602, /* stands for ERROR_USAGE */
};

enum message_status {
    MESSAGE_READY,
    MESSAGE_INCOMPLETE,
    MESSAGE_MALFORMED, /* the line is consumed; later ones can be read */
    MESSAGE_TOO_LONG,  /* the stream cannot be read further */
};

/* Takes the first whole line off `input`, skipping blank ones. The caller owns `*message`. */
enum message_status message_take(struct buffer *input, size_t limit, json_object **message,
                                 struct error *error);

/* Each appends one line. `id`, `params` and `result` are borrowed and may be NULL. */
void message_put_request(struct buffer *out, int64_t id, const char *method, json_object *params);
void message_put_notification(struct buffer *out, const char *method, json_object *params);
void message_put_result(struct buffer *out, json_object *id, json_object *result);
void message_put_error(struct buffer *out, json_object *id, int code, const char *text);

/* The protocol's code for an error. */
int message_error_code(enum error_code code);
