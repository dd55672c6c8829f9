#include "ctl/render/html/html.h"

#include "ctl/render/ending.h"
#include "ctl/render/html/markup.h"
#include "ctl/render/output.h"
#include "ctl/render/text.h"

/* Defines `name` as the text of a file of the source tree. */
#define EMBED(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection\n"); \
    extern __attribute__((visibility("hidden"))) const char name[]

EMBED(page_style, "ctl/render/html/page.css");
EMBED(page_script, "ctl/render/html/page.js");

enum {
    COMMAND_WIDTH = 100
};

void markup_process(struct buffer *page, json_object *report)
{
    markup_verdict(page, report);
    markup_warps(page, report);
    markup_threads(page, report);
    markup_tables(page, report);
}

static void put_title(struct buffer *page, json_object *report)
{
    json_object *ranks = json_get(report, "ranks");
    if (ranks) {
        markup(page, "A job of %s", text_count(json_length(ranks), "rank").text);
    } else if (json_hex(report, "pid") == 0) {
        markup(page, "A GPU core dump");
    } else {
        if (json_get(report, "rank"))
            markup(page, "Rank %zu: ", json_hex(report, "rank"));
        markup(page, "%s", text_fit(json_text(report, "command", NULL), COMMAND_WIDTH).text);
    }
}

static void put_origin(struct buffer *page, json_object *report)
{
    markup(page, "<b>warpspy</b>");
    if (json_hex(report, "pid"))
        markup(page, " · pid %zu on %s", json_hex(report, "pid"), json_text(report, "host", "?"));
    if (json_seconds(report, "time") > 0)
        markup(page, " · %s", text_date(json_seconds(report, "time")).text);
    if (json_get(report, "ended"))
        markup(page, " · %s", ending_state(json_get(report, "ended")).text);
    if (json_get(report, "trigger"))
        markup(page, " · trigger: %s", json_text(report, "trigger", ""));
    if (json_seconds(report, "paused") > 0)
        markup(page, " · GPU paused for %s", text_duration(json_seconds(report, "paused")).text);
}

bool html_write(json_object *report, const char *path, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer page = {0};
    markup(&page, "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\n"
                  "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>");
    put_title(&page, report);
    buffer_printf(&page, " · warpspy</title>\n<style>\n%s</style></head>\n", page_style);
    markup(&page, "<body><main><header><p class=soft>");
    put_origin(&page, report);
    markup(&page, "<h1>");
    put_title(&page, report);
    markup(&page, "</h1></header>\n");
    if (json_get(report, "ranks"))
        markup_job(&page, report);
    else
        markup_process(&page, report);
    buffer_printf(&page, "</main>\n<script>\n%s</script></body></html>\n", page_script);
    return page.failed ? fail_memory(error) : output_write(path, page.data, page.size, error);
}
