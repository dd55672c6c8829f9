#include "ipc/message.h"

#include "tests/support/chance.h"
#include "tests/support/sandbox.h"

static struct error problem;
static json_object *taken;

static enum message_status take(struct buffer *input)
{
    json_object *message = NULL;
    enum message_status status = message_take(input, MESSAGE_REQUEST_LIMIT, &message, &problem);
    taken = job_keep(message);
    return status;
}

static void repeat(struct buffer *out, const char *text, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_append(out, text, strlen(text));
}

Test(message, each_kind_is_one_line_of_json_rpc)
{
    SCOPED(buffer_deinit) struct buffer out = {0};
    SCOPED_JSON json_object *id = json_new_text("a");
    message_put_request(&out, 1, "status", NULL);
    message_put_result(&out, id, NULL);
    message_put_error(&out, NULL, message_error_code(ERROR_USAGE), "two\nlines");
    cr_assert_str_eq(buffer_text(&out),
                     "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"status\"}\n"
                     "{\"jsonrpc\":\"2.0\",\"id\":\"a\",\"result\":{}}\n"
                     "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32602,"
                     "\"message\":\"two\\nlines\"}}\n");
}

Test(message, arrives_whole_however_the_stream_is_cut)
{
    SCOPED(buffer_deinit) struct buffer stream = {0};
    SCOPED(buffer_deinit) struct buffer input = {0};
    for (int id = 0; id < 300; id++)
        buffer_printf(&stream, "%s{\"id\": %d}%s", id % 3 ? "" : " \r\n\n", id,
                      id % 2 ? "\r\n" : "\n");
    uint64_t seed = 5;
    int received = 0;
    while (stream.size) {
        size_t wanted = chance_below(&seed, 40);
        buffer_append(&input, stream.data, MINIMUM(wanted, stream.size));
        buffer_consume(&stream, wanted);
        while (take(&input) == MESSAGE_READY)
            cr_assert_eq(json_integer(taken, "id", -1), received++);
    }
    cr_assert_eq(received, 300);
}

Test(message, a_bad_line_does_not_spoil_the_next)
{
    static const char *const lines[] = {"{",     "hello",      "7",           "null",
                                        "{} {}", "{\"a\":1,}", "{\"\xff\":1}"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        SCOPED(buffer_deinit) struct buffer input = {0};
        buffer_printf(&input, "%s\n{}\n", lines[i]);
        cr_assert_eq(take(&input), MESSAGE_MALFORMED, "%s", lines[i]);
        cr_assert_eq(take(&input), MESSAGE_READY);
    }
    SCOPED(buffer_deinit) struct buffer input = {0};
    buffer_append(&input, "{}\0junk\n", 8);
    cr_assert_eq(take(&input), MESSAGE_MALFORMED);
}

Test(message, the_length_limit_holds_before_the_line_ends)
{
    SCOPED(buffer_deinit) struct buffer input = {0};
    buffer_printf(&input, "[\"%*s\"]", MESSAGE_REQUEST_LIMIT - 4, "");
    cr_assert_eq(take(&input), MESSAGE_INCOMPLETE);
    buffer_printf(&input, "\n[\"%*s\"]", MESSAGE_REQUEST_LIMIT - 3, "");
    cr_assert_eq(take(&input), MESSAGE_READY);
    cr_assert_eq(take(&input), MESSAGE_TOO_LONG);
    assert_contains(problem.message, "1048576");
}

Test(message, nesting_is_limited)
{
    static const size_t depths[] = {MESSAGE_DEPTH_LIMIT, MESSAGE_DEPTH_LIMIT + 1, 100000};
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        SCOPED(buffer_deinit) struct buffer input = {0};
        repeat(&input, "[", depths[i]);
        repeat(&input, "1", 1);
        repeat(&input, "]", depths[i]);
        repeat(&input, "\n", 1);
        cr_assert_eq(take(&input), i == 0 ? MESSAGE_READY : MESSAGE_MALFORMED);
    }
    assert_contains(problem.message, "16 deep");
}

Test(message, a_short_line_of_many_objects_is_refused_unparsed)
{
    SCOPED(buffer_deinit) struct buffer input = {0};
    repeat(&input, "[", 1);
    repeat(&input, "{},", 300000);
    repeat(&input, "{}]\n[\"", 1);
    repeat(&input, "{\\\"", 300000);
    repeat(&input, "\"]\n", 1);
    cr_assert(take(&input) == MESSAGE_MALFORMED && problem.code == ERROR_LIMIT);
    cr_assert_eq(take(&input), MESSAGE_READY, "braces in a string cost nothing");
}
