#include "ctl/render/html/markup.h"

#include <stdarg.h>
#include <string.h>

#include "base/prefix.h"
#include "ctl/render/text.h"

enum {
    COLOUR_COUNT = 9 /* the last is grey, and serves every further group */
};

static void append_escaped(struct buffer *page, const char *text)
{
    SCOPED(buffer_deinit) struct buffer safe = {0};
    text_escape(text ? text : "", false, &safe);
    page->failed |= safe.failed;
    for (const char *next = buffer_text(&safe); *next; next++) {
        if (strchr("&<>\"'", *next))
            buffer_printf(page, "&#%d;", *next);
        else
            buffer_append(page, next, 1);
    }
}

void markup(struct buffer *page, const char *template, ...)
{
    va_list arguments;
    va_start(arguments, template);
    while (*template) {
        size_t plain = strcspn(template, "%");
        buffer_append(page, template, plain);
        template += plain;
        if (starts_with(template, "%s")) {
            append_escaped(page, va_arg(arguments, const char *));
            template += strlen("%s");
        } else if (starts_with(template, "%zu")) {
            buffer_printf(page, "%zu", va_arg(arguments, size_t));
            template += strlen("%zu");
        } else if (*template) {
            page->failed = true;
            break;
        }
    }
    va_end(arguments);
}

size_t markup_colour(size_t group)
{
    return MINIMUM(group, COLOUR_COUNT - 1);
}

void markup_notes(struct buffer *page, json_object *notes)
{
    if (json_length(notes) == 0)
        return;
    markup(page, "<ul class=notes>");
    json_each (note, notes)
        markup(page, "<li>%s", json_object_get_string(note));
    markup(page, "</ul>");
}
