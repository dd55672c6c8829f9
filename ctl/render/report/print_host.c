/* The host's side of a report, as far as it bears on the verdict. */
#include <inttypes.h>
#include <string.h>

#include "ctl/render/describe.h"
#include "ctl/render/report/print.h"

enum {
    CALLS_SHOWN = 3,
    STREAMS_SHOWN = 3,
    LAUNCHES_SHOWN = 4,
    STACK_FRAMES_SHOWN = 4,
    PYTHON_LINES_SHOWN = 6,
    FRAME_WIDTH = 120,
};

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

/* How many of the innermost frames belong to the CUDA runtime and the compiler's stubs. */
static size_t runtime_frames(json_object *stack)
{
    static const char *const marks[] = {"cudaLaunch", "cudaGraphLaunch", "libcudart",
                                        "__device_stub_"};
    size_t count = 0;
    for (size_t i = 0; i + 1 < json_length(stack); i++) {
        for (size_t mark = 0; mark < COUNT_OF(marks); mark++) {
            if (strstr(json_object_get_string(json_at(stack, i)), marks[mark]))
                count = i + 1;
        }
    }
    return count;
}

/* A frame is "function+0x1c (object+0x4711)", where the function may be mangled or missing. */
static void print_host_frame(const char *frame)
{
    size_t length = strncmp(frame, "_Z", strlen("_Z")) == 0 ? strcspn(frame, "+ ") : 0;
    SCOPED_FREE char *symbol = strndup(frame, length);
    text_print("  %s%s\n", text_function(symbol).text, text_fit(frame + length, FRAME_WIDTH).text);
}

static void print_launch_stack(json_object *report, bool full)
{
    json_object *launch = print_main_launch(report);
    json_object *stack = json_get(launch, "stack");
    size_t count = json_length(stack);
    size_t first = full ? 0 : runtime_frames(stack);
    size_t end = full ? count : MINIMUM(count, first + STACK_FRAMES_SHOWN);
    if (count)
        text_print("%s was launched from:\n", describe_launch(launch).text);
    for (size_t i = first; i < end; i++)
        print_host_frame(json_object_get_string(json_at(stack, i)));
    if (end < count)
        text_print("  ... and %s (--full)\n", text_count(count - end, "more frame").text);
}

/* faulthandler lists the main thread last, and that one usually drives the GPU. */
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
    if (json_get(report, "python_stacks"))
        print_python(json_text(report, "python_stacks", ""), full);
    if (full)
        print_origin(report);
}
