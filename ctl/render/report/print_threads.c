/* A report's host threads, and the stack that made a launch. */
#include <inttypes.h>
#include <string.h>

#include "base/prefix.h"
#include "ctl/render/describe.h"
#include "ctl/render/host_threads.h"
#include "ctl/render/report/print.h"
#include "ctl/render/report/threads.h"
#include "snapshot/origin.h"

enum {
    GROUPS_SHOWN = 3,
    STACK_FRAMES_SHOWN = 4,
    FRAME_WIDTH = 120,
};

static json_object *find_thread(json_object *list, const char *key, uint64_t id)
{
    json_each (item, list)
        if (json_hex(item, key) == id)
            return item;
    return NULL;
}

static bool is_in_verdict(json_object *report, uint64_t id)
{
    return find_thread(json_get(json_at(json_get(report, "findings"), 0), "details"), "thread", id);
}

static void print_where(json_object *thread)
{
    if (json_get(thread, "where"))
        text_print("    %s\n", describe_word(thread, "where").text);
}

void print_call_place(json_object *report, json_object *call)
{
    uint64_t id = json_hex(call, "thread");
    if (!is_in_verdict(report, id))
        print_where(find_thread(json_get(report, "threads"), "id", id));
}

static void print_title(json_object *group)
{
    SCOPED_JSON json_object *title = threads_title(group);
    text_lines(2, title ? json_object_get_string(title) : "", 1);
}

void print_notable_threads(json_object *report)
{
    SCOPED_JSON json_object *rest = json_object_new_object();
    json_object *threads = json_set(rest, "threads", json_object_new_array());
    json_set_integer(rest, "leading_thread", json_integer(report, "leading_thread", 0));
    json_each (thread, json_get(report, "threads"))
        if (!json_get(thread, "call") && !is_in_verdict(report, json_hex(thread, "id")))
            json_push(threads, json_object_get(thread));

    SCOPED_JSON json_object *groups = threads_fold(rest, false);
    size_t left[2] = {0}; /* by whether they are notable */
    for (size_t i = 0; i < json_length(groups); i++) {
        json_object *group = json_at(groups, i);
        bool notable = json_boolean(json_at(group, 0), "notable");
        if (!notable || i >= GROUPS_SHOWN) {
            left[notable] += json_length(group);
            continue;
        }
        print_title(group);
        print_where(json_at(group, 0));
    }
    if (left[true])
        text_print("  ... and %s (--full)\n",
                   text_count(left[true] + left[false], "more thread").text);
    else if (left[false])
        text_print("  %s %s outside your code (--full)\n",
                   text_count(left[false], "other thread").text, left[false] == 1 ? "is" : "are");
}

static void print_frames(json_object *thread)
{
    if (json_boolean(thread, "moving"))
        text_print("      (its inner frames keep changing)\n");
    json_each (frame, json_get(thread, "frames")) {
        if (json_hex(frame, "skipped"))
            text_print("      (%s left out)\n",
                       text_count(json_hex(frame, "skipped"), "frame").text);
        bool own = strcmp(json_text(frame, "origin", ""), "user") == 0;
        text_print("    %c %s\n", own ? '>' : ' ', phrase_json_frame(frame).text);
    }
    if (strcmp(json_text(thread, "unwinding", ""), "inferred") == 0)
        text_print("      (its outer native frames are inferred)\n");
}

void print_all_threads(json_object *report)
{
    SCOPED_JSON json_object *groups = threads_fold(report, true);
    if (json_length(groups))
        text_print("Threads, innermost frame first (> marks your code):\n");
    json_each (group, groups) {
        print_title(group);
        for (size_t i = 1; i < json_length(group); i++)
            text_print("%s%" PRIu64 "%s", i == 1 ? "    also " : ", ",
                       json_hex(json_at(group, i), "id"), i + 1 == json_length(group) ? "\n" : "");
        print_frames(json_at(group, 0));
    }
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
static void print_launch_frame(const char *frame)
{
    size_t length = starts_with(frame, "_Z") ? strcspn(frame, "+ ") : 0;
    SCOPED_FREE char *symbol = strndup(frame, length);
    text_print("  %s%s\n", text_function(symbol).text, text_fit(frame + length, FRAME_WIDTH).text);
}

static bool is_users(const char *frame)
{
    const char *open = strrchr(frame, '(');
    const char *plus = open ? strrchr(open, '+') : NULL;
    SCOPED_FREE char *object = plus ? strndup(open + 1, (size_t)(plus - open - 1)) : NULL;
    SCOPED_FREE char *function = strndup(frame, strcspn(frame, "+("));
    return origin_of_native(object, function) == SNAPSHOT_ORIGIN_USER;
}

void print_launch_stack(json_object *report, bool full)
{
    json_object *launch = print_main_launch(report);
    json_object *stack = json_get(launch, "stack");
    size_t count = json_length(stack);
    size_t first = full ? 0 : runtime_frames(stack);
    bool has_own = false;
    for (size_t i = first; i < count; i++)
        has_own |= is_users(json_object_get_string(json_at(stack, i)));
    if (count)
        text_print("%s was launched from:\n", describe_launch(launch).text);
    size_t shown = 0;
    for (size_t i = first; i < count && (full || shown < STACK_FRAMES_SHOWN); i++) {
        const char *frame = json_object_get_string(json_at(stack, i));
        if (full || !has_own || is_users(frame)) {
            print_launch_frame(frame);
            shown++;
        }
    }
    if (first + shown < count)
        text_print("  ... and %s (--full)\n", text_count(count - first - shown, "more frame").text);
}
