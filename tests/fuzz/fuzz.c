#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "ctl/render/html/html.h"
#include "ctl/render/report/report.h"

enum {
    PIECE_SIZE = 7
};

void fuzz_show(const struct snapshot *snapshot)
{
    struct error error = {0};
    SCOPED_JSON json_object *report = report_build(snapshot, REPORT_PLACEMENT, &error);
    if (!report) {
        REQUIRE_REASON(error);
        return;
    }
    report_print(report, false);
    report_print(report, true);
    REQUIRE(html_write(report, "-", &error));
}

/* False once the stream cannot be read further. */
static bool drain(struct buffer *input, fuzz_take *take, struct buffer *transcript)
{
    for (;;) {
        struct error error = {0};
        SCOPED_JSON json_object *message = NULL;
        enum message_status status = take(input, &message, &error);
        if (status == MESSAGE_INCOMPLETE)
            return true;
        if (status == MESSAGE_READY)
            buffer_printf(transcript, "%s\n", json_object_to_json_string(message));
        else
            REQUIRE_REASON(error);
        if (status == MESSAGE_TOO_LONG)
            return false;
    }
}

static void feed(const uint8_t *data, size_t size, size_t piece, fuzz_take *take,
                 struct buffer *transcript)
{
    SCOPED(buffer_deinit) struct buffer input = {0};
    for (size_t done = 0; done < size; done += piece) {
        buffer_append(&input, data + done, MINIMUM(piece, size - done));
        if (!drain(&input, take, transcript))
            return;
    }
}

void fuzz_stream(const uint8_t *data, size_t size, fuzz_take *take)
{
    SCOPED(buffer_deinit) struct buffer whole = {0};
    SCOPED(buffer_deinit) struct buffer pieces = {0};
    feed(data, size, size, take, &whole);
    feed(data, size, PIECE_SIZE, take, &pieces);
    REQUIRE(strcmp(buffer_text(&whole), buffer_text(&pieces)) == 0);
}
