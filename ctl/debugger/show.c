#include "ctl/debugger/show.h"

#include <inttypes.h>

#include "ctl/debugger/source.h"
#include "ctl/render/describe.h"
#include "ctl/render/text.h"

void show_stop(json_object *stop)
{
    describe_stop(stop);
    /* A warp runs on a little past the instruction that faults. */
    show_source_line(json_get(stop, "line") ? stop : json_get(stop, "focus"));
}

void show_thread(json_object *result)
{
    describe_thread(json_get(result, "thread"));
    text_print("\n");
}

void show_frame(json_object *frame)
{
    text_print("#%-2" PRId64 " %-14s  %s  %s\n", json_integer(frame, "level", 0),
               json_boolean(frame, "inlined") ? "(inlined)" : json_text(frame, "pc", "?"),
               text_function(json_text(frame, "function", NULL)).text, text_source(frame).text);
}

void show_source_line(json_object *place)
{
    int64_t line = json_integer(place, "line", 0);
    SCOPED_JSON json_object *lines = source_lines(json_text(place, "file", ""), line, 1, NULL);
    if (json_length(lines) > 0)
        text_print("%5" PRId64 "  %s\n", line, json_text(json_at(lines, 0), "text", ""));
}

void show_resumed(json_object *result)
{
    (void)result;
    text_print("Continuing\n");
}
