#include "ctl/render/html/markup.h"

#include <stdarg.h>
#include <string.h>

enum {
    COLOUR_COUNT = 9, /* the last is grey, and serves every further group */
    DELETE = 0x7f,
};

/* U+202A to U+202E and U+2066 to U+2069 would reorder the text around them. */
static bool is_direction_override(const unsigned char *text)
{
    return text[0] == 0xe2 && ((text[1] == 0x80 && text[2] >= 0xaa && text[2] <= 0xae) ||
                               (text[1] == 0x81 && text[2] >= 0xa6 && text[2] <= 0xa9));
}

static void append_escaped(struct buffer *page, const char *text)
{
    for (const unsigned char *next = (const unsigned char *)text; next && *next; next++) {
        if (strchr("&<>\"'", *next)) {
            buffer_printf(page, "&#%d;", *next);
        } else if ((*next < ' ' && *next != '\n' && *next != '\t') || *next == DELETE) {
            buffer_printf(page, "\\x%02x", *next);
        } else if (is_direction_override(next)) {
            buffer_printf(page, "\\u%04x", 0x2000 | (next[1] & 0x3f) << 6 | (next[2] & 0x3f));
            next += 2;
        } else {
            buffer_append(page, next, 1);
        }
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
        if (strncmp(template, "%s", strlen("%s")) == 0) {
            append_escaped(page, va_arg(arguments, const char *));
            template += strlen("%s");
        } else if (strncmp(template, "%zu", strlen("%zu")) == 0) {
            buffer_printf(page, "%zu", va_arg(arguments, size_t));
            template += strlen("%zu");
        } else if (*template) {
            page->failed = true;
            break;
        }
    }
    va_end(arguments);
}

size_t markup_count(json_object *object, const char *key)
{
    int64_t count = json_integer(object, key, 0);
    return count < 0 ? 0 : (size_t)count;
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
