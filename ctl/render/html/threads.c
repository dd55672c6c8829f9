#include <string.h>

#include "ctl/render/host_threads.h"
#include "ctl/render/html/markup.h"
#include "ctl/render/report/threads.h"

enum {
    GROUP_LIMIT = 100
};

static bool is_users(json_object *frame)
{
    return strcmp(json_text(frame, "origin", ""), "user") == 0;
}

static void put_frame(struct buffer *page, json_object *frame)
{
    const char *file = json_text(frame, "file", NULL);
    markup(page, "<li><code class=\"%s\" title=\"%s\">%s</code>", is_users(frame) ? "own" : "soft",
           file ? file : json_text(frame, "object", NULL), phrase_json_frame(frame).text);
    if (is_users(frame))
        markup_source_line(page, file, json_hex(frame, "line"));
}

/* With `fold`, each run of library frames opens on a click. */
static void put_frames(struct buffer *page, json_object *frames, bool fold)
{
    size_t count = json_length(frames);
    markup(page, "<ol class=frames>");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !is_users(json_at(frames, end)))
            end++;
        end = MAXIMUM(end, first + 1);
        bool folded = fold && end - first > 1;
        if (folded)
            markup(page, "<li><details><summary>%zu library frames</summary><ol class=frames>",
                   end - first);
        for (size_t i = first; i < end; i++)
            put_frame(page, json_at(frames, i));
        if (folded)
            markup(page, "</ol></details>");
    }
    markup(page, "</ol>");
}

void markup_threads(struct buffer *page, json_object *report)
{
    SCOPED_JSON json_object *groups = threads_fold(report, true);
    size_t count = json_length(groups);
    if (count == 0)
        return;
    markup(page, "<section class=threads><h2>Host threads</h2>");
    for (size_t i = 0; i < MINIMUM(count, GROUP_LIMIT); i++) {
        json_object *first = json_at(json_at(groups, i), 0);
        SCOPED_JSON json_object *title = threads_title(json_at(groups, i));
        bool notable = json_boolean(first, "notable");
        markup(page, "\n<details class=thread%s><summary>%s</summary>", notable ? " open" : "",
               json_object_get_string(title));
        put_frames(page, json_get(first, "frames"), notable);
        markup(page, "</details>");
    }
    if (count > GROUP_LIMIT)
        markup(page, "<p class=soft>More threads are in the JSON report.");
    markup(page, "</section>\n");
}
