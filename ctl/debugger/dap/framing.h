/* The Debug Adapter Protocol's framing: a Content-Length header, an empty line, and that many bytes
 * of JSON. One thread at a time for each buffer. */
#pragma once

#include "ipc/message.h"

enum {
    FRAMING_HEADER_LIMIT = 1024,
    FRAMING_BODY_LIMIT = 4 << 20,
    FRAMING_DEPTH_LIMIT = 32,
};

/* Takes the first whole message off `input`; the caller owns `*message`. A bad body
 * is MESSAGE_MALFORMED. A bad header is MESSAGE_TOO_LONG, as nothing says where the next starts. */
enum message_status framing_take(struct buffer *input, json_object **message, struct error *error);

/* Appends `message`, which is borrowed. */
void framing_put(struct buffer *out, json_object *message);
