#include "ctl/render/describe.h"

#include <inttypes.h>
#include <string.h>

#include "ctl/render/host_threads.h"

enum {
    PATH_WIDTH = 250,
    SITES_SHOWN = 8,
};

struct phrase describe_word(json_object *object, const char *key)
{
    return text_fit(json_text(object, key, NULL), PATH_WIDTH);
}

static bool is(json_object *object, const char *key, const char *value)
{
    return strcmp(json_text(object, key, ""), value) == 0;
}

struct phrase describe_state(json_object *object)
{
    return is(object, "state", "standby") ? text_format("not attached")
                                          : describe_word(object, "state");
}

json_object *describe_longest_call(json_object *status)
{
    json_object *oldest = NULL;
    json_each (call, json_get(status, "calls")) {
        if (!oldest || json_seconds(call, "since") < json_seconds(oldest, "since"))
            oldest = call;
    }
    return oldest;
}

/* "reduce at reduce.cu:41" */
static struct phrase place(json_object *object)
{
    const char *function = json_text(object, "function", json_text(object, "kernel", NULL));
    return text_format("%s at %s", text_function(function).text, text_source(object).text);
}

void describe_thread(json_object *thread)
{
    text_print("block %s thread %s in %s", text_index(json_dim3(thread, "block")).text,
               text_index(json_dim3(thread, "thread")).text, place(thread).text);
}

static void describe_reason(json_object *stop)
{
    if (is(stop, "reason", "breakpoint"))
        text_print("Stopped at breakpoint %" PRId64, json_integer(stop, "breakpoint", 0));
    else if (is(stop, "reason", "pause"))
        text_print("Paused");
    else if (is(stop, "reason", "start"))
        text_print("Held before the first kernel");
    else if (is(stop, "reason", "step"))
        text_print("Stepped");
    else if (is(stop, "reason", "module"))
        text_print("Held at the load of module %s", describe_word(stop, "module").text);
    else if (is(stop, "reason", "fault"))
        text_print("Stopped by a fault (%s)", describe_word(stop, "exception").text);
    else if (is(stop, "reason", "exit"))
        text_print("The program exited");
    else
        text_print("Stopped (%s)", describe_word(stop, "reason").text);
}

void describe_stop(json_object *stop)
{
    describe_reason(stop);
    json_object *focus = json_get(stop, "focus");
    if (focus) {
        text_print(": ");
        describe_thread(focus);
    } else if (is(stop, "reason", "pause")) {
        text_print(", with no warp on the GPU");
    }
    text_print("\n");
    if (json_get(stop, "pc"))
        text_print("  The faulting instruction is in %s\n", place(stop).text);
    if (json_get(stop, "note"))
        text_paragraph("  ", json_text(stop, "note", ""));
    if (json_get(stop, "snapshot"))
        text_print("  Saved to %s\n", describe_word(stop, "snapshot").text);
}

static void describe_conditions(json_object *breakpoint)
{
    if (json_get(breakpoint, "block"))
        text_print(", block %s only", text_index(json_dim3(breakpoint, "block")).text);
    if (json_get(breakpoint, "thread"))
        text_print(", thread %s only", text_index(json_dim3(breakpoint, "thread")).text);
    if (json_hex(breakpoint, "after"))
        text_print(", after %s", text_count(json_hex(breakpoint, "after"), "hit").text);
    if (json_boolean(breakpoint, "temporary"))
        text_print(", temporary");
    if (json_boolean(breakpoint, "dump"))
        text_print(", saves a snapshot and carries on");
    if (json_get(breakpoint, "enabled") && !json_boolean(breakpoint, "enabled"))
        text_print(", disabled");
    if (json_hex(breakpoint, "hits"))
        text_print(", hit %s", text_count(json_hex(breakpoint, "hits"), "time").text);
}

void describe_breakpoint(json_object *breakpoint)
{
    json_object *sites = json_get(breakpoint, "sites");
    size_t count = json_length(sites);
    text_print("Breakpoint %" PRId64 " on %s", json_integer(breakpoint, "number", 0),
               describe_word(breakpoint, "location").text);
    describe_conditions(breakpoint);
    if (count == 0)
        text_print(": pending until code that matches it loads\n");
    else if (count == 1)
        text_print(": %s\n", place(json_at(sites, 0)).text);
    else
        text_print(": %s\n", text_count(count, "place").text);
    for (size_t i = 0; count > 1 && i < MINIMUM(count, SITES_SHOWN); i++)
        text_print("  0x%" PRIx64 "  %s\n", json_hex(json_at(sites, i), "address"),
                   place(json_at(sites, i)).text);
    if (count > SITES_SHOWN)
        text_print("  ... and %zu more\n", count - SITES_SHOWN);

    json_object *suggestions = json_get(breakpoint, "suggestions");
    for (size_t i = 0; i < json_length(suggestions); i++)
        text_print("%s%s%s", i ? ", " : "  Did you mean ",
                   text_function(json_object_get_string(json_at(suggestions, i))).text,
                   i + 1 == json_length(suggestions) ? "?\n" : "");
}

struct phrase describe_stream(uint64_t handle)
{
    enum {
        LEGACY_STREAM = 1,
        PER_THREAD_STREAM = 2
    };
    if (handle <= LEGACY_STREAM)
        return text_format("the default stream");
    if (handle == PER_THREAD_STREAM)
        return text_format("a per-thread stream");
    return text_format("stream 0x%" PRIx64, handle);
}

struct phrase describe_launch(json_object *launch)
{
    const char *kernel = json_text(launch, "kernel", NULL);
    struct dim3 grid = json_dim3(launch, "grid");
    if (!kernel && grid.x == 0)
        return text_format("graph 0x%" PRIx64, json_hex(launch, "handle"));
    return text_format("%s%s", text_function(kernel).text,
                       text_launch(grid, json_dim3(launch, "block")).text);
}

static void describe_event_detail(json_object *event)
{
    const char *kind = json_text(event, "kind", "");
    if (is(event, "kind", "context") || is(event, "kind", "module"))
        text_print("%s %s\n", describe_word(event, kind).text, describe_word(event, "action").text);
    else if (is(event, "kind", "launch"))
        text_print("%s on %s, thread %" PRId64 "\n", describe_launch(event).text,
                   describe_stream(json_hex(event, "stream")).text,
                   json_integer(event, "thread", 0));
    else if (is(event, "kind", "state"))
        text_print("%s\n", describe_state(event).text);
    else if (is(event, "kind", "stop"))
        describe_stop(event);
    else if (is(event, "kind", "resume"))
        text_print("%s\n", describe_word(event, "why").text);
    else if (is(event, "kind", "report"))
        text_print("saved %s (%s)\n", describe_word(event, "path").text,
                   describe_word(event, "trigger").text);
    else if (is(event, "kind", "log"))
        text_paragraph("", json_text(event, "message", ""));
    else if (is(event, "kind", "dropped"))
        text_print("missed %s\n", text_count(json_hex(event, "count"), "event").text);
    else if (is(event, "kind", "exit"))
        text_print("the program is ending\n");
    else
        text_print_json(event, false);
}

void describe_event(json_object *event)
{
    text_print("%s  %-10s  ", text_clock(json_seconds(event, "time")).text,
               describe_word(event, "kind").text);
    json_object *breakpoint = json_get(event, "breakpoint");
    if (!is(event, "kind", "breakpoint")) {
        describe_event_detail(event);
    } else if (is(event, "action", "deleted")) {
        text_print("deleted: Breakpoint %" PRId64 "\n", json_integer(breakpoint, "number", 0));
    } else {
        text_print("%s: ", describe_word(event, "action").text);
        describe_breakpoint(breakpoint);
    }
}

struct phrase describe_age(json_object *object, const char *key, int64_t now)
{
    int64_t then = MAXIMUM(json_seconds(object, key), 0);
    return text_duration(now > then ? now - then : 0);
}

static bool same_launch(json_object *a, json_object *b)
{
    static const char *const keys[] = {"kernel", "handle", "stream", "thread",
                                       "grid",   "block",  "site"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!json_object_equal(json_get(a, keys[i]), json_get(b, keys[i])))
            return false;
    }
    return json_boolean(a, "finished") == json_boolean(b, "finished");
}

void describe_launches(json_object *launches, size_t limit, int64_t now)
{
    size_t count = json_length(launches);
    size_t first = count;
    for (size_t rows = 0; first && rows < limit;) {
        first--;
        rows += first == 0 || !same_launch(json_at(launches, first - 1), json_at(launches, first));
    }
    struct table table = {0};
    size_t repeats = 1;
    for (size_t i = first; i < count; i++, repeats++) {
        json_object *launch = json_at(launches, i);
        if (i + 1 < count && same_launch(launch, json_at(launches, i + 1)))
            continue;
        table_row(&table, "%s ago\t%s%s\ton %s\tthread %" PRId64 "\t%s\t%s",
                  describe_age(launch, "time", now).text, describe_launch(launch).text,
                  repeats > 1 ? text_format(", %zu times", repeats).text : "",
                  describe_stream(json_hex(launch, "stream")).text,
                  json_integer(launch, "thread", 0), json_boolean(launch, "finished") ? "done" : "",
                  json_get(launch, "site") ? phrase_json_frame(json_get(launch, "site")).text : "");
        repeats = 0;
    }
    table_print(&table, 2, "r");
}

void describe_calls(json_object *calls, int64_t now)
{
    json_each (call, calls) {
        text_print("  thread %" PRId64, json_integer(call, "thread", 0));
        if (json_get(call, "thread_name"))
            text_print(" (%s)", describe_word(call, "thread_name").text);
        text_print(" has been %s %s for %s",
                   json_boolean(call, "held") ? "held by pacing in" : "in",
                   describe_word(call, "call").text, describe_age(call, "since", now).text);
        if (json_hex(call, "stream"))
            text_print(", on %s", describe_stream(json_hex(call, "stream")).text);
        if (json_hex(call, "event"))
            text_print(", on event 0x%" PRIx64, json_hex(call, "event"));
        text_print("\n");
    }
}

void describe_streams(json_object *streams, int64_t now)
{
    json_each (stream, streams) {
        text_print("  %s has up to %s unfinished, and was last seen to move %s ago\n",
                   describe_stream(json_hex(stream, "handle")).text,
                   text_count(json_hex(stream, "unfinished"), "call").text,
                   describe_age(stream, "progress", now).text);
    }
}
