#include "ctl/render/html/markup.h"
#include "ctl/render/text.h"

enum {
    STATE_LIMIT = 100,
    SMALL_CELLS_FROM = 1025, /* ranks */
};

/* The largest state, which comes last, gets the calm first colour. */
static size_t state_colour(json_object *states, size_t index)
{
    return index + 1 == json_length(states) ? 0 : markup_colour(index + 1);
}

static void put_map(struct buffer *page, json_object *ranks, json_object *states)
{
    markup(page,
           "<div class=maps><h2>Ranks</h2><div class=\"map ranks%s\" role=img "
           "aria-label=\"The ranks in order, coloured as in the list of states\">",
           json_length(ranks) >= SMALL_CELLS_FROM ? " many" : "");
    for (size_t i = 0; i < json_length(ranks); i++) {
        json_object *rank = json_at(ranks, i);
        size_t state = json_hex(rank, "state");
        markup(page, "<i class=c%zu data-group=%zu data-name=\"", state_colour(states, state),
               state);
        if (json_get(rank, "rank"))
            markup(page, "Rank %zu, ", json_hex(rank, "rank"));
        markup(page, "pid %zu on %s\"></i>\n", json_hex(rank, "pid"), json_text(rank, "host", "?"));
    }
    markup(page, "</div><p class=readout>A cell is a rank. Point at one to see its host; click it, "
                 "or a state, to pick out the state.</div>");
}

static void put_states(struct buffer *page, json_object *states)
{
    size_t count = json_length(states);
    markup(page, "<div><h2>%s, odd ones first</h2><ol class=groups>",
           text_count(count, "state").text);
    for (size_t i = 0; i < MINIMUM(count, STATE_LIMIT); i++) {
        json_object *state = json_at(states, i);
        const char *summary = json_text(state, "summary", "");
        markup(page, "<li class=c%zu data-name=\"%s\">", state_colour(states, i), summary);
        markup(page, "<button aria-pressed=false><b>%s</b> %s</button><p class=soft>%s</li>\n",
               json_text(state, "label", ""), summary, json_text(state, "hosts", ""));
    }
    markup(page, "</ol>");
    if (count > STATE_LIMIT)
        markup(page, "<p class=soft>%zu more are in the JSON report.", count - STATE_LIMIT);
    markup(page, "</div>");
}

void markup_job(struct buffer *page, json_object *job)
{
    json_object *states = json_get(job, "states");
    markup_verdict(page, job);
    markup_waits(page, job);
    markup_stack_tree(page, json_get(job, "stacks"));
    markup(page, "<section class=explorer>");
    put_map(page, json_get(job, "ranks"), states);
    put_states(page, states);
    markup(page, "</section>\n");

    for (size_t i = 0; i < json_length(states); i++) {
        json_object *state = json_at(states, i);
        json_object *report = json_get(state, "report");
        if (!report)
            continue;
        markup(page, "<details%s><summary><b>%s</b>: the report of pid %zu on %s</summary>",
               i == 0 ? " open" : "", json_text(state, "label", ""), json_hex(report, "pid"),
               json_text(report, "host", "?"));
        markup_process(page, report);
        markup(page, "</details>\n");
    }
}
