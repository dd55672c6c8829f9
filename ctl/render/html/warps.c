#include "ctl/render/html/markup.h"
#include "ctl/render/report/frames.h"

enum {
    GROUP_LIMIT = 100,
    BRANCH_LIMIT = 4,
};

static void put_map(struct buffer *page, json_object *placement)
{
    json_object *sms = json_get(placement, "sms");
    size_t device = json_hex(placement, "device");
    markup(page,
           "<h2>GPU %zu: %s</h2><div class=map role=img "
           "aria-label=\"The warps of GPU %zu by SM, coloured as in the list of groups\">",
           device, text_count(json_length(sms), "SM").text, device);
    for (size_t sm = 0; sm < json_length(sms); sm++) {
        json_object *slots = json_at(sms, sm);
        markup(page, "<div data-sm=%zu>", sm);
        for (size_t slot = 0; slot < json_length(slots); slot++) {
            int group = json_object_get_int(json_at(slots, slot));
            if (group < 0)
                markup(page, "<i></i>");
            else
                markup(page, "<i class=c%zu data-group=%zu></i>", markup_colour((size_t)group),
                       (size_t)group);
        }
        markup(page, "</div>\n");
    }
    markup(page, "</div>");
}

static void put_group(struct buffer *page, json_object *group, size_t index)
{
    json_object *frames = json_get(group, "frames");
    json_object *top = json_at(frames, frames_first_own(frames));
    json_object *example = json_get(group, "example");
    markup(page, "<li class=c%zu data-name=\"%s %s\">", markup_colour(index),
           text_function(json_text(top, "function", NULL)).text, text_source(top).text);
    markup(page, "<button aria-pressed=false><b>%s</b> in %s of <code>%s</code>%s%s</button>",
           text_count(json_hex(group, "warps"), "warp").text,
           text_count(json_hex(group, "blocks"), "block").text,
           text_function(json_text(group, "kernel", NULL)).text,
           json_boolean(group, "polling") ? ", polling" : "",
           json_boolean(group, "at_breakpoint") ? ", at a breakpoint" : "");
    markup_frames(page, frames);

    json_object *elsewhere = json_get(group, "elsewhere");
    for (size_t i = 0; i < MINIMUM(json_length(elsewhere), BRANCH_LIMIT); i++) {
        json_object *branch = json_at(elsewhere, i);
        markup(page, "<p>%s of these warps elsewhere:</p>",
               text_count(json_hex(branch, "lanes"), "lane").text);
        markup_frames(page, json_get(branch, "frames"));
    }
    markup(page, "<p class=soft>First: block %s, warp %zu, on SM %zu</li>\n",
           text_index(json_dim3(example, "block")).text, json_hex(example, "warp"),
           json_hex(example, "sm"));
}

void markup_warps(struct buffer *page, json_object *report)
{
    json_object *groups = json_get(report, "groups");
    json_object *placements = json_get(report, "placement");
    size_t count = json_length(groups);
    if (count == 0)
        return;
    markup(page, "<section class=explorer><div class=maps>");
    json_each (placement, placements)
        put_map(page, placement);
    markup(page, "<p class=readout>A tile is an SM and a cell is a warp. Point at a cell to see "
                 "where it is; click it, or a group, to pick out the group.</div>");

    markup(page, "<div><h2>%s of warps</h2><ol class=groups>", text_count(count, "group").text);
    for (size_t i = 0; i < MINIMUM(count, GROUP_LIMIT); i++)
        put_group(page, json_at(groups, i), i);
    markup(page, "</ol>");
    if (count > GROUP_LIMIT)
        markup(page, "<p class=soft>%zu smaller groups are in the JSON report.",
               count - GROUP_LIMIT);
    markup(page, "</div></section>\n");
}
