/* Everything that reaches the terminal passes through text_escape(). */
#include "ctl/render/text.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/utf8.h"

enum {
    COLUMN_LIMIT = 16,
    COLUMN_GAP = 2,
    NARROWEST_TERMINAL = 40,
};

/* Whether a terminal would act on the character, or reorder the text around it. */
static bool is_active(uint32_t code)
{
    static const uint32_t ranges[][2] = {
        {0x00, 0x08},     {0x0b, 0x1f},     {0x7f, 0x9f},     {0x061c, 0x061c},
        {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && code >= ranges[i][0]; i++) {
        if (code <= ranges[i][1])
            return true;
    }
    return false;
}

void text_escape(const char *text, bool json, struct buffer *out)
{
    const char *plain = text;
    while (*text) {
        uint32_t code = (uint8_t)*text;
        size_t length = utf8_decode(text, &code);
        if (length && !is_active(code)) {
            text += length;
            continue;
        }
        buffer_append(out, plain, (size_t)(text - plain));
        if (json || length > 1)
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_printf(out, "\\x%02x", code);
        text += MAXIMUM(length, 1);
        plain = text;
    }
    buffer_append(out, plain, (size_t)(text - plain));
}

__attribute__((format(printf, 2, 0))) static void format_safely(struct buffer *out,
                                                                const char *format, va_list values)
{
    char *text;
    if (vasprintf(&text, format, values) < 0)
        return;
    text_escape(text, false, out);
    free(text);
}

void text_print(const char *format, ...)
{
    SCOPED(buffer_deinit) struct buffer safe = {0};
    va_list values;
    va_start(values, format);
    format_safely(&safe, format, values);
    va_end(values);
    fputs(buffer_text(&safe), stdout);
}

void text_warn(const char *format, ...)
{
    SCOPED(buffer_deinit) struct buffer safe = {0};
    va_list values;
    va_start(values, format);
    format_safely(&safe, format, values);
    va_end(values);
    for (char *c = safe.data; c && (c = strchr(c, '\n'));)
        *c = ' ';
    fflush(stdout);
    fprintf(stderr, "warpspy: %s\n", buffer_text(&safe));
}

void text_print_json(json_object *value, bool indented)
{
    int style = indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
    const char *text =
        json_object_to_json_string_ext(value, style | JSON_C_TO_STRING_NOSLASHESCAPE);
    SCOPED(buffer_deinit) struct buffer safe = {0};
    text_escape(text ? text : "null", true, &safe);
    puts(buffer_text(&safe));
}

size_t text_width(const char *text, size_t size)
{
    size_t width = 0;
    for (size_t i = 0; i < size; i++)
        width += !utf8_is_continuation(text[i]);
    return width;
}

/* Unbounded for a pipe or a file, where whole lines are easier to search. */
static size_t terminal_width(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col < NARROWEST_TERMINAL)
        return SIZE_MAX;
    return size.ws_col;
}

void text_paragraph(const char *label, const char *text)
{
    const char *spaces = " \t\n";
    size_t limit = terminal_width();
    size_t indent = strlen(label);
    size_t column = indent;
    text_print("%s", label);
    for (text += strspn(text, spaces); *text; text += strspn(text, spaces)) {
        size_t size = strcspn(text, spaces);
        size_t width = text_width(text, size);
        if (column > indent && column + 1 + width > limit) {
            text_print("\n%*s", (int)indent, "");
            column = indent;
        }
        text_print("%s%.*s", column > indent ? " " : "", (int)size, text);
        column += (column > indent) + width;
        text += size;
    }
    text_print("\n");
}

void text_lines(int indent, const char *text, size_t limit)
{
    size_t count = 0;
    while (*text) {
        size_t size = strcspn(text, "\n");
        if (size && count++ < limit)
            text_print("%*s%.*s\n", indent, "", (int)size, text);
        text += size + (text[size] != '\0');
    }
    if (count > limit)
        text_print("%*s... and %s\n", MAXIMUM(indent, COLUMN_GAP), "",
                   text_count(count - limit, "more line").text);
}

void table_row(struct table *table, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    format_safely(&table->cells, format, values);
    va_end(values);
    buffer_append(&table->cells, "\n", 1);
}

static int alignment_of(const char *alignment, size_t column)
{
    return column < strlen(alignment) ? alignment[column] : 'l';
}

/* The last cell of a row needs no padding, so a long one does not widen its column. */
static void measure(const char *cells, const char *alignment, size_t widths[COLUMN_LIMIT])
{
    for (size_t column = 0; *cells;) {
        size_t size = strcspn(cells, "\t\n");
        bool last = cells[size] != '\t';
        if (!last || alignment_of(alignment, column) != 'l')
            widths[column] = MAXIMUM(widths[column], text_width(cells, size));
        column = last ? 0 : MINIMUM(column + 1, COLUMN_LIMIT - 1);
        cells += size + (cells[size] != '\0');
    }
}

void table_print(struct table *table, int indent, const char *alignment)
{
    const char *cells = buffer_text(&table->cells);
    size_t widths[COLUMN_LIMIT] = {0};
    measure(cells, alignment, widths);
    size_t owed = (size_t)indent; /* spaces, written only when text follows them */
    for (size_t column = 0; *cells;) {
        size_t size = strcspn(cells, "\t\n");
        size_t width = text_width(cells, size);
        size_t slack = widths[column] > width ? widths[column] - width : 0;
        bool right = alignment_of(alignment, column) != 'l';
        size_t gap = alignment_of(alignment, column) == 'n' ? 1 : COLUMN_GAP;
        owed += right ? slack : 0;
        if (size) {
            printf("%*s%.*s", (int)owed, "", (int)size, cells);
            owed = 0;
        }
        owed += (right ? 0 : slack) + (widths[column] ? gap : 0);
        column = MINIMUM(column + 1, COLUMN_LIMIT - 1);
        if (cells[size] != '\t') {
            putchar('\n');
            column = 0;
            owed = (size_t)indent;
        }
        cells += size + (cells[size] != '\0');
    }
    buffer_deinit(&table->cells);
}
