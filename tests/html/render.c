/* The page for the report on standard input, so that tests can make up reports. */
#include <err.h>

#include "base/file.h"
#include "ctl/render/html/html.h"

enum {
    SIZE_LIMIT = 64 << 20
};

int main(void)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    struct error error;
    if (!file_read_descriptor(STDIN_FILENO, SIZE_LIMIT, &text, &error))
        errx(EXIT_FAILURE, "%s", error.message);
    SCOPED_JSON json_object *report = json_tokener_parse(buffer_text(&text));
    if (!html_write(report, "-", &error))
        errx(EXIT_FAILURE, "%s", error.message);
    return EXIT_SUCCESS;
}
