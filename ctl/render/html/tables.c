#include "ctl/render/describe.h"
#include "ctl/render/host_threads.h"
#include "ctl/render/html/markup.h"

enum {
    ROW_LIMIT = 40
};

/* One of a report's arrays. `put_row` writes the cells of an item; `now` is the report's time. */
struct listing {
    const char *key;
    const char *title;
    const char *columns[8];
    void (*put_row)(struct buffer *page, json_object *item, int64_t now);
    bool newest_first;
};

static struct phrase shape(json_object *launch)
{
    struct dim3 grid = json_dim3(launch, "grid");
    return dim3_volume(grid) ? text_launch(grid, json_dim3(launch, "block")) : (struct phrase){0};
}

static void put_kernel(struct buffer *page, json_object *kernel, int64_t now)
{
    (void)now;
    const char *name = json_text(kernel, "name", NULL);
    markup(page, "<td><code title=\"%s\">%s%s</code><td>%zu<td>%zu of %zu<td>%zu<td>%zu<td>%s",
           name, text_function(name).text, shape(kernel).text, json_hex(kernel, "device"),
           json_hex(kernel, "resident_blocks"), json_hex(kernel, "total_blocks"),
           json_hex(kernel, "warps"), json_hex(kernel, "registers"),
           text_size(json_hex(kernel, "shared_bytes")).text);
}

static void put_launch(struct buffer *page, json_object *launch, int64_t now)
{
    const char *kernel = json_text(launch, "kernel", NULL);
    markup(page, "<td>%s ago<td><code>%s%s</code>", describe_age(launch, "time", now).text,
           kernel ? text_function(kernel).text : json_text(launch, "call", ""), shape(launch).text);
    if (json_get(launch, "site"))
        markup(page, " <code class=soft>%s</code>",
               phrase_json_frame(json_get(launch, "site")).text);
    json_object *stack = json_get(launch, "stack");
    if (json_length(stack)) {
        markup(page, "<details><summary>Launched from</summary>");
        markup_notes(page, stack);
        markup(page, "</details>");
    }
    markup(page, "<td><code>%s</code><td>%zu<td>%s", json_text(launch, "stream", ""),
           json_hex(launch, "thread"), json_boolean(launch, "finished") ? "yes" : "not known");
}

static void put_call(struct buffer *page, json_object *call, int64_t now)
{
    markup(page, "<td>%zu %s<td><code>%s</code>%s<td>%s", json_hex(call, "thread"),
           json_text(call, "thread_name", ""), json_text(call, "call", ""),
           json_boolean(call, "held") ? " (held by pacing)" : "",
           describe_age(call, "since", now).text);
}

static void put_stream(struct buffer *page, json_object *stream, int64_t now)
{
    markup(page, "<td><code>%s</code><td>at most %zu<td>%s ago", json_text(stream, "handle", ""),
           json_hex(stream, "unfinished"), describe_age(stream, "progress", now).text);
}

static void put_wait(struct buffer *page, json_object *wait, int64_t now)
{
    markup(page, "<td><code>%s</code><td><code>%s</code><td><code>%s %s</code>",
           json_text(wait, "stream", ""), json_text(wait, "call", ""),
           json_text(wait, "address", ""), json_text(wait, "symbol", ""));
    markup(page, "<td><code>%s</code><td><code>%s</code><td>%s ago", json_text(wait, "wanted", ""),
           json_boolean(wait, "current_known") ? json_text(wait, "current", "") : "",
           describe_age(wait, "time", now).text);
}

static void put_collective(struct buffer *page, json_object *collective, int64_t now)
{
    (void)now;
    markup(page, "<td><code>%s</code><td>%zu",
           text_function(json_text(collective, "kernel", NULL)).text,
           json_hex(collective, "launches"));
}

static void put_health(struct buffer *page, json_object *health)
{
    if (!json_get(health, "uncorrected_errors"))
        markup(page, "ECC counts not known");
    else
        markup(page, "%zu uncorrected and %zu corrected ECC errors",
               json_hex(health, "uncorrected_errors"), json_hex(health, "corrected_errors"));
    markup(page, "<b>%s%s%s", json_boolean(health, "lost") ? "; fallen off the bus" : "",
           json_boolean(health, "retirement_pending") ? "; memory repair pending" : "",
           json_boolean(health, "remapping_failed") ? "; row remapping failed" : "");
    json_object *xids = json_get(health, "xids");
    for (size_t i = 0; i < json_length(xids); i++)
        markup(page, "; Xid %s", json_object_get_string(json_at(xids, i)));
    markup(page, "</b>; kernel log %s",
           json_boolean(health, "log_read") ? "checked for Xids" : "not read in full");
}

static void put_device(struct buffer *page, json_object *device, int64_t now)
{
    (void)now;
    markup(page, "<td>%zu<td>%s<td>%s<td>%s<td>%zu<td>", json_hex(device, "index"),
           json_text(device, "name", ""), json_text(device, "pci", ""),
           json_text(device, "uuid", ""), json_hex(device, "sms"));
    if (json_get(device, "health"))
        put_health(page, json_get(device, "health"));
    else
        markup(page, "not known");
}

static const struct listing listings[] = {
    {"kernels",
     "Resident kernels",
     {"Kernel", "GPU", "Resident blocks", "Warps", "Registers", "Shared memory"},
     put_kernel,
     false},
    {"calls", "Host threads in CUDA calls", {"Thread", "Call", "For"}, put_call, false},
    {"streams", "Unfinished streams", {"Stream", "Queued calls", "Last moved"}, put_stream, false},
    {"waits",
     "Stream waits",
     {"Stream", "Call", "On", "Wanted", "Holds", "Queued"},
     put_wait,
     false},
    {"launches",
     "Recent launches",
     {"When", "Launch", "Stream", "Thread", "Finished"},
     put_launch,
     true},
    {"collectives", "Collectives launched", {"Kernel", "Launches"}, put_collective, false},
    {"devices", "GPUs", {"GPU", "Name", "PCI", "UUID", "SMs", "Health"}, put_device, false},
};

static void put_listing(struct buffer *page, const struct listing *listing, json_object *report)
{
    json_object *items = json_get(report, listing->key);
    size_t count = json_length(items);
    if (count == 0)
        return;
    markup(page, "<section class=%s><h2>%s</h2><div class=scroll tabindex=0><table><tr>",
           listing->key, listing->title);
    for (const char *const *column = listing->columns; *column; column++)
        markup(page, "<th scope=col>%s", *column);
    for (size_t i = 0; i < MINIMUM(count, ROW_LIMIT); i++) {
        size_t index = listing->newest_first ? count - 1 - i : i;
        markup(page, "\n<tr>");
        listing->put_row(page, json_at(items, index), json_seconds(report, "time"));
    }
    markup(page, "</table></div>");
    if (count > ROW_LIMIT)
        markup(page, "<p class=soft>%zu more are in the JSON report.", count - ROW_LIMIT);
    markup(page, "</section>\n");
}

void markup_tables(struct buffer *page, json_object *report)
{
    const char *python = json_text(report, "python_stacks", NULL);
    if (python && json_length(json_get(report, "threads")) == 0)
        markup(page, "<section class=python><h2>Python stacks</h2><pre>%s</pre></section>\n",
               python);
    for (size_t i = 0; i < COUNT_OF(listings); i++)
        put_listing(page, &listings[i], report);
}
