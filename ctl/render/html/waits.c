/* Who waits for whom, drawn in rows below the culprits; and the ranks' merged stacks. */
#include <string.h>

#include "base/scope.h"
#include "ctl/render/host_threads.h"
#include "ctl/render/html/markup.h"

enum {
    ROW_LIMIT = 10,
    COLUMN_LIMIT = 4,
    PAGE_WIDTH = 1080,
    BOX_WIDTH = 258,
    BOX_HEIGHT = 50,
    ROW_HEIGHT = 88,
    TITLE_BASE = 21,
    TEXT_BASE = 39,
    TITLE_WIDTH = 28, /* in characters */
    TEXT_WIDTH = 36,
};

struct box {
    json_object *ranks;
    json_object *awaited; /* NULL for a culprit */
    const char *label;
    const char *text;
};

struct drawing {
    struct box boxes[ROW_LIMIT][COLUMN_LIMIT];
    size_t counts[ROW_LIMIT];
    size_t rows;
};

static bool add_box(struct drawing *drawing, size_t row, struct box box)
{
    if (row >= ROW_LIMIT || drawing->counts[row] == COLUMN_LIMIT)
        return false;
    drawing->boxes[row][drawing->counts[row]++] = box;
    drawing->rows = MAXIMUM(drawing->rows, row + 1);
    return true;
}

/* Both are in order. */
static bool overlap(json_object *a, json_object *b)
{
    for (size_t i = 0, j = 0; i < json_length(a) && j < json_length(b);) {
        int64_t left = json_object_get_int64(json_at(a, i));
        int64_t right = json_object_get_int64(json_at(b, j));
        if (left == right)
            return true;
        ++*(left < right ? &i : &j);
    }
    return false;
}

static size_t middle_of(const struct drawing *drawing, size_t row, size_t column)
{
    return (2 * column + 1) * PAGE_WIDTH / (2 * drawing->counts[row]);
}

/* Ranks that disagree wait for no one in particular: their arrow goes to the first box above. */
static void put_arrows(struct buffer *page, const struct drawing *drawing, size_t row,
                       size_t column)
{
    const struct box *box = &drawing->boxes[row][column];
    size_t top = row * ROW_HEIGHT;
    size_t above = top - ROW_HEIGHT + BOX_HEIGHT;
    size_t from = middle_of(drawing, row, column);
    for (size_t i = 0; i < drawing->counts[row - 1]; i++) {
        size_t to = middle_of(drawing, row - 1, i);
        if (json_length(box->awaited) ? overlap(box->awaited, drawing->boxes[row - 1][i].ranks)
                                      : i == 0)
            markup(page,
                   "<path d=\"M%zu %zuC%zu %zu %zu %zu %zu %zu\" marker-end=\"url(#arrow)\"/>",
                   from, top, from, (top + above) / 2, to, top, to, above + 2);
    }
}

static void put_box(struct buffer *page, const struct drawing *drawing, size_t row, size_t column)
{
    const struct box *box = &drawing->boxes[row][column];
    size_t middle = middle_of(drawing, row, column);
    size_t top = row * ROW_HEIGHT;
    struct phrase title = text_fit(box->label, TITLE_WIDTH);
    if (strchr(title.text, '.') && json_length(box->ranks))
        title = text_count(json_length(box->ranks), "rank");
    markup(page, "<g class=%s><title>%s: %s</title><rect x=%zu y=%zu width=%zu height=%zu rx=8 />",
           row ? "waiting" : "culprit", box->label, box->text, middle - BOX_WIDTH / 2, top,
           (size_t)BOX_WIDTH, (size_t)BOX_HEIGHT);
    markup(page, "<text class=title x=%zu y=%zu>%s</text><text x=%zu y=%zu>%s</text></g>\n", middle,
           top + TITLE_BASE, title.text, middle, top + TEXT_BASE,
           text_fit(box->text, TEXT_WIDTH).text);
}

void markup_waits(struct buffer *page, json_object *job)
{
    json_object *waits = json_get(job, "waits");
    struct drawing drawing = {0};
    size_t left_out = 0;
    if (!json_length(waits))
        return;
    json_each (state, json_get(job, "states"))
        if (json_boolean(state, "odd"))
            add_box(&drawing, 0,
                    (struct box){json_get(state, "ranks"), NULL, json_text(state, "label", ""),
                                 json_text(state, "summary", "")});
    json_each (wait, waits)
        left_out +=
            !add_box(&drawing, MAXIMUM(json_hex(wait, "steps"), 1),
                     (struct box){json_get(wait, "ranks"), json_get(wait, "awaited"),
                                  json_text(wait, "label", ""), json_text(wait, "call", "")});
    markup(page,
           "<section><h2>Who waits for whom</h2><div class=scroll tabindex=0><svg class=drawing "
           "role=img "
           "aria-label=\"The waits that are listed below, with the culprit on top\" viewBox=\"0 -2 "
           "%zu %zu\">"
           "<marker id=arrow viewBox=\"0 0 8 8\" refX=7 refY=4 markerWidth=6 markerHeight=6 "
           "orient=auto>"
           "<polygon points=\"0,0 8,4 0,8\"/></marker>",
           (size_t)PAGE_WIDTH,
           MAXIMUM(drawing.rows, 1) * ROW_HEIGHT - (ROW_HEIGHT - BOX_HEIGHT) + 4);
    for (size_t row = 0; row < drawing.rows; row++) {
        for (size_t column = 0; column < drawing.counts[row]; column++) {
            if (row)
                put_arrows(page, &drawing, row, column);
            put_box(page, &drawing, row, column);
        }
    }
    markup(page, "</svg></div><details><summary>%s in words",
           text_count(json_length(waits), "wait").text);
    if (left_out)
        markup(page, ", of which the drawing leaves out %zu", left_out);
    markup(page, "</summary><ul class=notes>");
    json_each (wait, waits)
        markup(page, "<li>%s", json_text(wait, "text", ""));
    markup(page, "</ul></details></section>\n");
}

void markup_stack_tree(struct buffer *page, json_object *stacks)
{
    enum {
        DEPTH_LIMIT = 32
    };
    if (!json_length(stacks))
        return;
    markup(page, "<section><h2>Stacks, merged</h2><div class=scroll tabindex=0><table class=tree>"
                 "<tr><th>Frame<th class=number>Ranks<th>Which");
    json_each (node, stacks) {
        markup(page, "<tr%s><td><code>%s%s</code><td class=number>%zu<td>%s\n",
               json_boolean(node, "odd") ? " class=odd" : "",
               text_format("%*s", 2 * (int)MINIMUM(json_hex(node, "depth"), DEPTH_LIMIT), "").text,
               phrase_json_frame(node).text, json_hex(node, "count"), json_text(node, "label", ""));
    }
    markup(page, "</table></div></section>\n");
}
