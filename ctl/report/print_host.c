/* The host's side of a report, as far as it bears on the verdict. */
#include <inttypes.h>

#include "base/clock.h"
#include "ctl/describe.h"
#include "ctl/report/print.h"

enum {
    CALLS_SHOWN = 3,
    STREAMS_SHOWN = 3,
    LAUNCHES_SHOWN = 4,
    STACK_FRAMES_SHOWN = 4,
    PYTHON_LINES_SHOWN = 6,
    FRAME_WIDTH = 120,
};

json_object *print_launch_of(json_object *report, json_object *kernel)
{
    json_object *symbol = json_get(kernel, "symbol");
    json_each (launch, json_get(report, "launches")) {
        if (symbol && !json_boolean(launch, "finished") &&
            json_object_equal(symbol, json_get(launch, "kernel")) &&
            dim3_equal(json_dim3(kernel, "grid"), json_dim3(launch, "grid")))
            return launch;
    }
    return NULL;
}

static void print_some(json_object *items, size_t limit, const char *noun, int64_t now,
                       void (*describe)(json_object *items, int64_t now))
{
    size_t count = json_length(items);
    SCOPED_JSON json_object *shown = json_object_new_array();
    for (size_t i = 0; i < MINIMUM(count, limit); i++)
        json_push(shown, json_object_get(json_at(items, i)));
    describe(shown, now);
    if (count > limit)
        text_print("  ... and %s (--full)\n", text_count(count - limit, noun).text);
}

/* The launch that the verdict names, which may be a graph's; else that of its kernel. */
static json_object *suspect_launch(json_object *report)
{
    json_each (row, json_get(json_at(json_get(report, "findings"), 0), "details")) {
        if (json_get(row, "launch"))
            return json_at(json_get(report, "launches"), json_hex(row, "launch"));
    }
    return print_launch_of(report, print_main_kernel(report));
}

static void print_launch_stack(json_object *report, bool full)
{
    json_object *launch = suspect_launch(report);
    json_object *stack = json_get(launch, "stack");
    size_t count = json_length(stack);
    if (count)
        text_print("%s was launched from:\n", describe_launch(launch).text);
    for (size_t i = 0; i < (full ? count : MINIMUM(count, STACK_FRAMES_SHOWN)); i++)
        text_print("  %s\n", text_fit(json_object_get_string(json_at(stack, i)), FRAME_WIDTH).text);
    if (!full && count > STACK_FRAMES_SHOWN)
        text_print("  ... and %s (--full)\n",
                   text_count(count - STACK_FRAMES_SHOWN, "more frame").text);
}

static void print_health(json_object *device)
{
    json_object *health = json_get(device, "health");
    text_print("GPU %" PRIu64 ": %s, %s, %s", json_hex(device, "index"),
               describe_word(device, "name").text, describe_word(device, "architecture").text,
               text_count(json_hex(device, "sms"), "SM").text);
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
    text_print("%s\n", health ? "" : ", health not read");
}

static void print_origin(json_object *report)
{
    json_each (device, json_get(report, "devices"))
        print_health(device);
    time_t seconds = json_seconds(report, "time") / SECOND;
    struct tm parts = {0};
    char date[64] = "";
    strftime(date, sizeof date, "%F %T UTC", gmtime_r(&seconds, &parts));
    text_print("Taken on %s at %s (%s): %s, for which the GPU was stopped %s\n",
               describe_word(report, "host").text, date, describe_word(report, "trigger").text,
               text_count(json_hex(report, "samples"), "sample").text,
               text_duration(json_seconds(report, "paused")).text);
}

void print_host(json_object *report, bool full)
{
    int64_t now = json_seconds(report, "time");
    json_object *calls = json_get(report, "calls");
    json_object *streams = json_get(report, "streams");
    json_object *launches = json_get(report, "launches");
    /* With no warps to show, the queues are all that there is to go by. */
    bool with_queues = full || !print_main_kernel(report);

    if (json_length(calls) || (with_queues && json_length(streams)))
        text_print("Host:\n");
    print_some(calls, full ? SIZE_MAX : CALLS_SHOWN, "more thread", now, describe_calls);
    if (with_queues)
        print_some(streams, full ? SIZE_MAX : STREAMS_SHOWN, "more stream", now, describe_streams);
    if (with_queues && json_length(launches)) {
        text_print("Last launches:\n");
        describe_launches(launches, full ? SIZE_MAX : LAUNCHES_SHOWN, now);
    }
    print_launch_stack(report, full);
    if (json_get(report, "python_stacks")) {
        text_print("Python:\n");
        text_lines(2, json_text(report, "python_stacks", ""), full ? SIZE_MAX : PYTHON_LINES_SHOWN);
    }
    if (full)
        print_origin(report);
}
