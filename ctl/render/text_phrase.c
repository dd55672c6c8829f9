#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/prefix.h"
#include "base/utf8.h"
#include "ctl/render/text.h"
#include "cubin/demangle.h"

enum {
    FUNCTION_WIDTH = 60,
    FILE_WIDTH = 40,
    COMMAND_WIDTH = 32,
};

struct phrase text_format(const char *format, ...)
{
    struct phrase phrase;
    va_list values;
    va_start(values, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, values);
    va_end(values);
    return phrase;
}

struct phrase text_duration(int64_t nanoseconds)
{
    nanoseconds = MAXIMUM(nanoseconds, 0);
    int64_t seconds = nanoseconds / SECOND;
    int64_t minutes = seconds / 60;
    if (seconds == 0)
        return text_format("%" PRId64 " ms", nanoseconds / MILLISECOND);
    if (seconds < 10 && nanoseconds % SECOND >= SECOND / 10)
        return text_format("%" PRId64 ".%" PRId64 " s", seconds, nanoseconds / (SECOND / 10) % 10);
    if (minutes == 0)
        return text_format("%" PRId64 " s", seconds);
    if (minutes >= 72 * 60)
        return text_format("%" PRId64 " days", minutes / 60 / 24);
    if (minutes >= 60)
        return text_format("%" PRId64 " h %" PRId64 " min", minutes / 60, minutes % 60);
    if (seconds % 60 == 0)
        return text_format("%" PRId64 " min", minutes);
    return text_format("%" PRId64 " min %" PRId64 " s", minutes, seconds % 60);
}

struct phrase text_clock(int64_t wall_time)
{
    time_t seconds = wall_time / SECOND;
    struct tm local = {0};
    localtime_r(&seconds, &local);
    return text_format("%02d:%02d:%02d.%03" PRId64, local.tm_hour, local.tm_min, local.tm_sec,
                       wall_time % SECOND / MILLISECOND);
}

struct phrase text_date(int64_t wall_time)
{
    time_t seconds = wall_time / SECOND;
    struct tm parts = {0};
    struct phrase date = {""};
    strftime(date.text, sizeof date.text, "%F %T UTC", gmtime_r(&seconds, &parts));
    return date;
}

struct phrase text_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return text_count(bytes, "byte");
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    return text_format("%.1f %s", amount, units[unit]);
}

struct phrase text_count(uint64_t count, const char *noun)
{
    size_t length = strlen(noun);
    const char *plural = length >= 2 && strcmp(noun + length - 2, "ch") == 0 ? "es" : "s";
    return text_format("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : plural);
}

struct phrase text_index(struct dim3 index)
{
    return text_format("(%u,%u,%u)", index.x, index.y, index.z);
}

static struct phrase extent(struct dim3 size)
{
    if (size.z > 1)
        return text_index(size);
    return size.y > 1 ? text_format("(%u,%u)", size.x, size.y) : text_format("%u", size.x);
}

struct phrase text_launch(struct dim3 grid, struct dim3 block)
{
    return text_format("<<<%s,%s>>>", extent(grid).text, extent(block).text);
}

struct phrase text_lanes(uint32_t lanes)
{
    struct phrase list = {""};
    for (uint64_t rest = lanes; rest;) {
        int first = __builtin_ctzll(rest);
        int length = __builtin_ctzll(~(rest >> first));
        const char *comma = *list.text ? "," : "";
        list = length == 1 ? text_format("%s%s%d", list.text, comma, first)
                           : text_format("%s%s%d-%d", list.text, comma, first, first + length - 1);
        rest = rest >> (first + length) << (first + length);
    }
    return lanes ? list : text_format("none");
}

/* The place `count` characters from `text` in `direction`, within `reach` bytes. */
static const char *step_characters(const char *text, int direction, size_t count, size_t reach)
{
    const char *place = text;
    for (size_t bytes = 1; count && bytes <= reach; bytes++) {
        const char *next = text + direction * (ptrdiff_t)bytes;
        if (!utf8_is_continuation(*next)) {
            place = next;
            count--;
        }
    }
    return place;
}

struct phrase text_fit(const char *text, size_t width)
{
    static const char gap[] = "...";
    const size_t room = sizeof(struct phrase) - sizeof gap;
    struct phrase phrase = text_format("%s", text ? text : "?");
    size_t size = text ? strlen(text) : 0;
    if (size && (size > room || text_width(text, size) > width)) {
        size_t kept = width > strlen(gap) ? width - strlen(gap) : 0;
        size_t reach = MINIMUM(size, room);
        const char *head = step_characters(text, 1, kept - kept / 3, reach - reach / 3);
        const char *tail = step_characters(text + size, -1, kept / 3, reach / 3);
        phrase = text_format("%.*s%s%s", (int)(head - text), text, gap, tail);
    }
    for (char *c = phrase.text; (c = strpbrk(c, "\t\n"));)
        *c = ' ';
    return phrase;
}

struct phrase text_function(const char *name)
{
    SCOPED_FREE char *plain = name ? demangle(name, DEMANGLE_SHORT) : NULL;
    if (!plain || strlen(plain) <= FUNCTION_WIDTH)
        return text_fit(plain, FUNCTION_WIDTH);
    SCOPED(buffer_deinit) struct buffer outline = {0};
    size_t depth = 0;
    for (const char *c = plain; *c; c++) {
        if (*c == '<' && depth++ == 0)
            buffer_printf(&outline, "<...>");
        else if (*c == '>' && depth)
            depth--;
        else if (depth == 0)
            buffer_append(&outline, c, 1);
    }
    return text_fit(buffer_text(&outline), FUNCTION_WIDTH);
}

struct phrase text_source(json_object *place)
{
    const char *file = json_text(place, "file", NULL);
    if (file)
        return text_format("%s:%" PRId64, text_fit(basename(file), FILE_WIDTH).text,
                           json_integer(place, "line", 0));
    if (json_get(place, "offset"))
        return text_format("+0x%" PRIx64, json_hex(place, "offset"));
    return text_format("0x%" PRIx64, json_hex(place, json_get(place, "pc") ? "pc" : "address"));
}

struct phrase text_command(const char *command_line)
{
    SCOPED_FREE char *words = command_line ? strdup(command_line) : NULL;
    char *rest = words;
    const char *program = words ? basename(strsep(&rest, " ")) : NULL;
    bool interpreter = starts_with(program, "python");
    for (const char *word; interpreter && (word = strsep(&rest, " "));) {
        if (strcmp(word, "-c") == 0)
            break;
        if (*word && *word != '-')
            return text_fit(basename(word), COMMAND_WIDTH);
    }
    return text_fit(program, COMMAND_WIDTH);
}
