#include "ctl/debugger/dap/framing.h"

#include <string.h>

#include "base/parse.h"

enum {
    PARSED_SIZE_LIMIT = 64 << 20
};

static const char header_end[] = "\r\n\r\n";

static bool read_length(char *header, uint64_t *length, struct error *error)
{
    char *rest = NULL;
    for (char *line = strtok_r(header, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        const char *name = strsep(&line, ":");
        if (line && parse_is_word(name, "Content-Length"))
            return parse_unsigned(line, FRAMING_BODY_LIMIT, length, error) ||
                   fail_prefix(error, "Content-Length");
    }
    return fail(error, ERROR_USAGE, "a message has no Content-Length header");
}

enum message_status framing_take(struct buffer *input, json_object **message, struct error *error)
{
    const char *text = buffer_text(input);
    const char *end =
        memmem(text, MINIMUM(input->size, FRAMING_HEADER_LIMIT), header_end, strlen(header_end));
    if (!end && input->size < FRAMING_HEADER_LIMIT)
        return MESSAGE_INCOMPLETE;
    if (!end) {
        error_set(error, ERROR_LIMIT, "a header is longer than %d bytes", FRAMING_HEADER_LIMIT);
        return MESSAGE_TOO_LONG;
    }

    char header[FRAMING_HEADER_LIMIT] = "";
    memcpy(header, text, (size_t)(end - text));
    uint64_t length = 0;
    if (!read_length(header, &length, error))
        return MESSAGE_TOO_LONG;
    size_t start = (size_t)(end - text) + strlen(header_end);
    if (input->size - start < length)
        return MESSAGE_INCOMPLETE;

    json_object *parsed =
        json_parse(text + start, length, FRAMING_DEPTH_LIMIT, PARSED_SIZE_LIMIT, error);
    buffer_consume(input, start + length);
    if (!parsed)
        return MESSAGE_MALFORMED;
    *message = parsed;
    return MESSAGE_READY;
}

void framing_put(struct buffer *out, json_object *message)
{
    SCOPED(buffer_deinit) struct buffer body = {0};
    json_write(message, &body);
    out->failed |= body.failed;
    buffer_printf(out, "Content-Length: %zu%s", body.size, header_end);
    buffer_append(out, body.data, body.size);
}
