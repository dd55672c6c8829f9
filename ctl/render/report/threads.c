#include "ctl/render/report/threads.h"

#include <string.h>

#include "ctl/render/host_threads.h"
#include "ctl/render/members.h"
#include "snapshot/json.h"

/* For a job that is an installed package, as `python -m` or its own command starts it: the path
 * from that package's name on. Otherwise NULL. */
static const char *find_program_package(const struct snapshot *snapshot)
{
    const struct snapshot_thread *first = snapshot_thread(snapshot, snapshot->pid);
    const char *package = NULL;
    for (size_t i = first ? first->frames.count : 0; !package && i-- > 0;) {
        const struct snapshot_frame *frame = &first->frames.items[i];
        if (frame->origin == SNAPSHOT_ORIGIN_USER && frame->file &&
            strchr(basename(frame->file), '.'))
            break;
        package = host_package(frame);
    }
    return package;
}

static bool is_in_package(const struct snapshot_thread *thread, const char *package)
{
    vector_each (frame, &thread->frames) {
        const char *own = host_package(frame);
        if (package && own && strncmp(own, package, strcspn(package, "/") + 1) == 0)
            return true;
    }
    return false;
}

static bool is_notable(const struct host_wait *wait)
{
    const struct snapshot_thread *thread = wait->thread;
    bool is_tool = thread->id == thread->process && !host_python_frame(thread) &&
                   thread->activity != SNAPSHOT_ACTIVITY_ENDED;
    return is_tool || host_user_frame(thread, NULL) || wait->call ||
           (thread->holds_gil && thread->process == wait->snapshot->pid) ||
           thread->uninterruptible || thread->activity == SNAPSHOT_ACTIVITY_STOPPED;
}

static void describe(json_object *entry, const struct host_wait *wait, bool matters)
{
    struct phrase where = phrase_where(wait->thread);
    json_set_text(entry, "label", phrase_thread(wait->snapshot, wait->thread).text);
    json_set_text(entry, "doing", phrase_wait(wait).text);
    json_set_text(entry, "where", *where.text ? where.text : NULL);
    json_set_boolean(entry, "notable", matters || is_notable(wait));
    json_set_text(entry, "call", wait->call ? wait->call->call : NULL);
    if (wait->other)
        json_set_integer(entry, "waits_for", wait->other->id);
    json_object *frames = add_list(entry, "frames");
    vector_each (frame, &wait->thread->frames)
        json_push(frames, frame_json(frame));
}

void threads_add(json_object *report, const struct snapshot *snapshot)
{
    const struct snapshot_thread *leading = host_leading_thread(snapshot);
    json_object *list = json_set(report, "threads", snapshot_part_json(snapshot, "threads"));
    json_set(report, "children", snapshot_part_json(snapshot, "children"));
    const char *package = find_program_package(snapshot);
    if (leading)
        json_set_integer(report, "leading_thread", leading->id);
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        struct host_wait wait = host_wait_of(snapshot, &snapshot->threads.items[i]);
        describe(json_at(list, i), &wait,
                 (leading && wait.thread == leading) || is_in_package(wait.thread, package));
    }
}

static void make_key(json_object *thread, bool whole, struct buffer *key)
{
    buffer_printf(key, "%d %s\n%s\n", json_boolean(thread, "notable"),
                  json_text(thread, "doing", ""), json_text(thread, "where", ""));
    if (whole)
        json_write(json_get(thread, "frames"), key);
}

json_object *threads_fold(json_object *report, bool whole)
{
    enum {
        LEADING,
        NOTABLE,
        OTHER
    };
    json_object *groups = json_object_new_array();
    SCOPED_JSON json_object *by_key = json_object_new_object();
    for (int turn = LEADING; turn <= OTHER; turn++) {
        json_each (thread, json_get(report, "threads")) {
            int rank = json_boolean(thread, "notable") ? NOTABLE : OTHER;
            if (json_hex(thread, "id") == json_hex(report, "leading_thread"))
                rank = LEADING;
            if (rank != turn)
                continue;
            SCOPED(buffer_deinit) struct buffer key = {0};
            make_key(thread, whole, &key);
            json_object *group = json_get(by_key, buffer_text(&key));
            if (!group) {
                group = json_push(groups, json_object_new_array());
                json_set(by_key, buffer_text(&key), json_object_get(group));
            }
            json_push(group, json_object_get(thread));
        }
    }
    return groups;
}

json_object *threads_title(json_object *group)
{
    json_object *first = json_at(group, 0);
    size_t count = json_length(group);
    return new_sentence("%s %s %s", json_text(first, "label", "?"),
                        count > 1 ? text_format("and %zu more are", count - 1).text : "is",
                        json_text(first, "doing", "?"));
}
