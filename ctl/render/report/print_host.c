/* The host's side of a report, as far as it bears on the verdict. */
#include <inttypes.h>
#include <string.h>

#include "ctl/render/describe.h"
#include "ctl/render/report/print.h"

enum {
    CALLS_SHOWN = 3,
    STREAMS_SHOWN = 3,
    LAUNCHES_SHOWN = 4,
    PYTHON_LINES_SHOWN = 6,
};

static void print_some(json_object *report, const char *key, size_t limit, const char *noun,
                       void (*describe)(json_object *items, int64_t now))
{
    json_object *items = json_get(report, key);
    size_t count = json_length(items);
    for (size_t i = 0; i < MINIMUM(count, limit); i++) {
        SCOPED_JSON json_object *one = json_object_new_array();
        json_push(one, json_object_get(json_at(items, i)));
        describe(one, json_seconds(report, "time"));
        if (json_get(json_at(items, i), "thread"))
            print_call_place(report, json_at(items, i));
    }
    if (count > limit)
        text_print("  ... and %s (--full)\n", text_count(count - limit, noun).text);
}

/* For a snapshot without `threads`. The main thread is last, and it usually drives the GPU. */
static void print_python(const char *stacks, bool full)
{
    const char *last = stacks;
    size_t threads = 0;
    for (const char *title = stacks; (title = strstr(title, "(most recent call first):\n"));) {
        title = strchr(title, '\n');
        last = title;
        threads++;
    }
    if (full || threads == 0)
        text_print("Python:\n");
    else
        text_print("Python's main thread, innermost first%s:\n",
                   threads > 1 ? text_format(" (--full has all %zu)", threads).text : "");
    text_lines(full || threads == 0 ? 2 : 0, full ? stacks : last,
               full ? SIZE_MAX : PYTHON_LINES_SHOWN);
}

static void print_health(json_object *device)
{
    json_object *health = json_get(device, "health");
    text_print("GPU %" PRIu64 ": %s, %s, %s", json_hex(device, "index"),
               describe_word(device, "name").text, describe_word(device, "architecture").text,
               text_count(json_hex(device, "sms"), "SM").text);
    if (json_get(device, "pci"))
        text_print(", PCI %s", describe_word(device, "pci").text);
    if (json_get(device, "uuid"))
        text_print(", %s", describe_word(device, "uuid").text);
    if (json_get(health, "uncorrected_errors"))
        text_print(", %" PRIu64 " corrected and %" PRIu64 " uncorrected ECC errors",
                   json_hex(health, "corrected_errors"), json_hex(health, "uncorrected_errors"));
    if (json_boolean(health, "retirement_pending"))
        text_print(", memory awaits retirement");
    if (json_boolean(health, "remapping_failed"))
        text_print(", row remapping failed");
    if (json_boolean(health, "lost"))
        text_print(", fallen off the bus");
    json_each (xid, json_get(health, "xids"))
        text_print(", Xid %d", json_object_get_int(xid));
    if (health)
        text_print(", kernel log %s",
                   json_boolean(health, "log_read") ? "checked for Xids" : "not read in full");
    text_print("%s\n", health ? "" : ", health not read");
}

static void print_origin(json_object *report)
{
    json_each (device, json_get(report, "devices"))
        print_health(device);
    text_print("Taken at %s", text_date(json_seconds(report, "time")).text);
    if (json_get(report, "host"))
        text_print(" on %s", describe_word(report, "host").text);
    text_print(" (%s): %s", describe_word(report, "trigger").text,
               text_count(json_hex(report, "samples"), "sample").text);
    if (json_seconds(report, "paused"))
        text_print(", with the GPU stopped for %s",
                   text_duration(json_seconds(report, "paused")).text);
    text_print("\n");
}

void print_host(json_object *report, bool full)
{
    int64_t now = json_seconds(report, "time");
    json_object *calls = json_get(report, "calls");
    json_object *streams = json_get(report, "streams");
    json_object *launches = json_get(report, "launches");
    /* With no warps to show, the queues are all that there is to go by. */
    bool with_queues = full || !print_main_kernel(report);

    size_t threads = json_length(json_get(report, "threads"));
    if (json_length(calls) || (with_queues && json_length(streams)) || (threads > 1 && !full))
        text_print("Host%s:\n", json_get(report, "ended") ? ", when it was last alive" : "");
    print_some(report, "calls", full ? SIZE_MAX : CALLS_SHOWN, "more thread", describe_calls);
    if (!full)
        print_notable_threads(report);
    if (with_queues)
        print_some(report, "streams", full ? SIZE_MAX : STREAMS_SHOWN, "more stream",
                   describe_streams);
    if (with_queues && json_length(launches)) {
        text_print("Last launches:\n");
        describe_launches(launches, full ? SIZE_MAX : LAUNCHES_SHOWN, now);
    }
    print_launch_stack(report, full);
    if (full)
        print_all_threads(report);
    if (threads == 0 && json_get(report, "python_stacks"))
        print_python(json_text(report, "python_stacks", ""), full);
    if (full)
        print_origin(report);
}
