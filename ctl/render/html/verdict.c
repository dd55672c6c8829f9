#include <string.h>

#include "ctl/render/host_threads.h"
#include "ctl/render/html/markup.h"
#include "ctl/render/report/frames.h"

static void put_details(struct buffer *page, json_object *details)
{
    if (json_length(details) == 0)
        return;
    markup(page, "<div class=scroll tabindex=0><table>");
    json_each (row, details) {
        size_t warps = json_hex(row, "warps");
        if (warps)
            markup(page, "<tr><td class=number><b>%s</b><td>", text_count(warps, "warp").text);
        else
            markup(page, "<tr><td colspan=2>");
        markup(page, "%s<td>", json_text(row, "text", ""));
        json_object *frames = json_get(row, "frames");
        if (json_length(frames))
            markup(page, "<code>%s</code> <code class=soft>%s</code>", frames_function(frames).text,
                   frames_chain(frames).text);
        if (json_get(row, "where"))
            markup(page, "<code>%s</code>", json_text(row, "where", ""));
    }
    markup(page, "</table></div>");
}

static void put_finding(struct buffer *page, json_object *finding)
{
    const char *role = json_text(finding, "role", "state");
    const char *kind = json_text(finding, "kind", "");
    const char *label = strcmp(role, "victim") == 0 ? "effect" : role;
    markup(page, "<section class=\"finding %s %s\"><p class=kind>%s · %s<h2>%s</h2>", role, kind,
           label, kind, json_text(finding, "summary", ""));
    put_details(page, json_get(finding, "details"));
    if (json_get(finding, "launch_site"))
        markup(page, "<p class=site>%s", phrase_launch_sites(finding).text);
    if (json_get(finding, "advice"))
        markup(page, "<p><b>Next:</b> %s", json_text(finding, "advice", ""));
    markup_notes(page, json_get(finding, "notes"));
    markup(page, "</section>\n");
}

void markup_verdict(struct buffer *page, json_object *report)
{
    json_object *findings = json_get(report, "findings");
    json_each (finding, findings)
        put_finding(page, finding);

    /* A refusal is a finding. */
    bool refused = strcmp(json_text(report, "look", ""), "refused") == 0;
    const char *unavailable = refused ? NULL : json_text(report, "unavailable", NULL);
    if (!unavailable && json_length(json_get(report, "notes")) == 0)
        return;
    markup(page, "<section><h2>Notes</h2>");
    if (unavailable)
        markup(page, "<p>The GPU could not be read: %s", unavailable);
    markup_notes(page, json_get(report, "notes"));
    markup(page, "</section>\n");
}
