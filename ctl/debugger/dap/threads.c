/* Threads, stacks and sources. A GPU holds some 270,000 threads, so the editor gets the one in
 * focus and one for each group of warps that are in the same place. */
#include <inttypes.h>
#include <string.h>

#include "ctl/analysis/groups.h"
#include "ctl/debugger/dap/adapter.h"
#include "ctl/render/report/frames.h"
#include "ctl/render/text.h"

enum {
    GROUP_LIMIT = 100
};

void view_deinit(struct adapter_view *view)
{
    vector_each (container, &view->containers) {
        free(container->expression);
        json_object_put(container->served);
    }
    vector_deinit(&view->containers);
    vector_deinit(&view->frames);
    json_object_put(TAKE(view->threads));
}

static void add_group(json_object *threads, const struct snapshot *snapshot,
                      struct symbolizer *symbolizer, const struct group *group)
{
    const struct snapshot_warp *warp = &snapshot->samples.items[0].warps.items[group->example];
    const struct snapshot_kernel *kernel = &snapshot->kernels.items[warp->kernel];
    uint32_t lane = warp->active_lanes ? (uint32_t)__builtin_ctz(warp->active_lanes) : 0;
    SCOPED_JSON json_object *frames = json_object_new_array();
    frames_append(symbolizer_cubin(symbolizer, warp->kernel, warp->pc), warp->pc, false, frames);
    json_object *frame = json_at(frames, 0);

    json_object *thread = json_push(threads, json_object_new_object());
    json_set_format(thread, "name", "%s in %s at %s, such as block %s thread %s",
                    text_count(group->warps, "warp").text,
                    text_function(json_text(frame, "function", NULL)).text, text_source(frame).text,
                    text_index(warp->block).text,
                    text_index(dim3_unflatten(warp->first_thread + lane, kernel->block)).text);
    json_object *at = json_set(thread, "at", json_object_new_object());
    json_set_integer(at, "device", kernel->device);
    json_set_integer(at, "sm", warp->sm);
    json_set_integer(at, "slot", warp->slot);
    json_set_integer(at, "lane", lane);
}

static bool add_groups(struct adapter *adapter, json_object *threads, struct error *error)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!debuggee_warps(&adapter->debuggee, &snapshot, error))
        return false;
    SCOPED_SYMBOLIZER struct symbolizer *symbolizer = symbolizer_create(&snapshot);
    SCOPED(grouping_deinit) struct grouping grouping = {0};
    if (!symbolizer)
        return fail_memory(error);
    if (!grouping_build(&snapshot, symbolizer, &grouping, error))
        return false;
    json_object *focus = json_get(adapter->stop, "focus");
    vector_each (group, &grouping.groups) {
        const struct snapshot_warp *warp = &snapshot.samples.items[0].warps.items[group->example];
        bool only_focus = group->warps == 1 && debuggee_warp_holds(&snapshot, warp, focus);
        if (!only_focus && json_length(threads) <= GROUP_LIMIT)
            add_group(threads, &snapshot, symbolizer, group);
    }
    return true;
}

static json_object *list_threads(struct adapter *adapter)
{
    if (adapter->view.threads)
        return adapter->view.threads;
    adapter->view.threads = json_object_new_array();
    json_object *first = json_push(adapter->view.threads, json_object_new_object());
    json_object *focus = json_get(adapter->stop, "focus");
    if (!focus) {
        json_set_text(first, "name", adapter->stop ? "GPU (no kernel is resident)" : "GPU");
        return adapter->view.threads;
    }
    json_set_format(first, "name", "Focus: block %s thread %s",
                    text_index(json_dim3(focus, "block")).text,
                    text_index(json_dim3(focus, "thread")).text);
    json_set(first, "at", debuggee_selector(focus));
    struct error error = {0};
    if (!add_groups(adapter, adapter->view.threads, &error))
        adapter_say(adapter, "Cannot list the other warps: %s", error.message);
    return adapter->view.threads;
}

bool threads_selector(struct adapter *adapter, int64_t thread, json_object **at,
                      struct error *error)
{
    json_object *threads = list_threads(adapter);
    if (thread < 1 || (uint64_t)thread > json_length(threads))
        return fail(error, ERROR_NOT_FOUND, "there is no thread %" PRId64, thread);
    *at = json_get(json_at(threads, (size_t)thread - 1), "at");
    return true;
}

bool request_threads(struct adapter *adapter, json_object *arguments, json_object *body,
                     struct error *error)
{
    (void)arguments;
    (void)error;
    json_object *threads = list_threads(adapter);
    json_object *out = json_set(body, "threads", json_object_new_array());
    for (size_t i = 0; i < json_length(threads); i++) {
        json_object *thread = json_push(out, json_object_new_object());
        json_set_integer(thread, "id", (int64_t)i + 1);
        json_set_text(thread, "name", json_text(json_at(threads, i), "name", ""));
    }
    return true;
}

static int64_t source_reference(struct adapter *adapter, const char *path)
{
    size_t count = json_length(adapter->served_sources);
    for (size_t i = 0; i < count; i++) {
        json_object *served = json_at(adapter->served_sources, i);
        if (strcmp(json_object_get_string(served), path) == 0)
            return (int64_t)i + 1;
    }
    return json_push(adapter->served_sources, json_new_text(path)) ? (int64_t)count + 1 : 0;
}

void threads_set_source(struct adapter *adapter, json_object *out, const char *key,
                        json_object *place)
{
    const char *file = json_text(place, "file", NULL);
    if (!file)
        return;
    char path[PATH_MAX];
    bool mapped = source_map_apply(&adapter->sources, SOURCE_LOCAL, file, path);
    json_object *source = json_set(out, key, json_object_new_object());
    json_set_text(source, "name", basename(path));
    json_set_text(source, "path", path);
    if (adapter->remote && !mapped && access(path, R_OK) == 0)
        json_set_integer(source, "sourceReference", source_reference(adapter, path));
    json_set_integer(out, "line", json_integer(place, "line", 1) - adapter->line_shift);
}

bool request_source(struct adapter *adapter, json_object *arguments, json_object *body,
                    struct error *error)
{
    int64_t reference = json_integer(json_get(arguments, "source"), "sourceReference",
                                     json_integer(arguments, "sourceReference", 0));
    if (reference < 1 || (uint64_t)reference > json_length(adapter->served_sources))
        return fail(error, ERROR_NOT_FOUND,
                    "this file is not where it was compiled: say where it is with \"sourceMap\"");
    json_object *path = json_at(adapter->served_sources, (size_t)reference - 1);
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (!source_read(json_object_get_string(path), &text, error))
        return false;
    json_set_text(body, "content", buffer_text(&text));
    return true;
}

static json_object *describe_frame(struct adapter *adapter, json_object *frame)
{
    json_object *out = json_object_new_object();
    json_set_integer(out, "id", (int64_t)adapter->view.frames.count);
    json_set_format(out, "name", "%s%s", json_text(frame, "function", json_text(frame, "pc", "?")),
                    json_boolean(frame, "inlined") ? " [inlined]" : "");
    json_set_integer(out, "line", 0);
    json_set_integer(out, "column", json_get(frame, "file") ? 1 : 0);
    json_set_hex(out, "instructionPointerReference", json_hex(frame, "pc"));
    threads_set_source(adapter, out, "source", frame);
    return out;
}

bool request_stack_trace(struct adapter *adapter, json_object *arguments, json_object *body,
                         struct error *error)
{
    int64_t thread = json_integer(arguments, "threadId", FOCUS_THREAD);
    uint32_t first = 0;
    uint32_t levels = 0;
    json_object *at = NULL;
    if (!json_read_u32(arguments, "startFrame", INT32_MAX, &first, error) ||
        !json_read_u32(arguments, "levels", INT32_MAX, &levels, error) ||
        !threads_selector(adapter, thread, &at, error))
        return false;
    SCOPED_JSON json_object *backtrace =
        at ? debuggee_backtrace(&adapter->debuggee, at, error) : NULL;
    if (at && !backtrace)
        return false;

    json_object *frames = json_get(backtrace, "frames");
    json_object *out = json_set(body, "stackFrames", json_object_new_array());
    json_set_integer(body, "totalFrames", (int64_t)json_length(frames));
    for (size_t level = first; level < json_length(frames) && (!levels || level < first + levels);
         level++) {
        if (!vector_append(&adapter->view.frames, (struct adapter_frame){thread, level}))
            return fail_memory(error);
        json_push(out, describe_frame(adapter, json_at(frames, level)));
    }
    return true;
}
