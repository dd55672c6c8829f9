#include <string.h>

#include "ctl/analysis/groups.h"
#include "ctl/render/profile/profile.h"
#include "ctl/render/report/frames.h"

/* The format has no escapes: ';' separates frames, and text_* has removed line ends. */
static void append_name(struct buffer *stack, const char *name)
{
    for (; *name; name++)
        buffer_append(stack, *name == ';' ? "," : name, 1);
}

static void append_frame(struct buffer *stack, json_object *frame, bool innermost)
{
    buffer_printf(stack, ";");
    append_name(stack, text_function(json_text(frame, "function", NULL)).text);
    /* Without lines, the innermost offset is all that tells one loop from another. */
    if (innermost || json_get(frame, "file")) {
        buffer_printf(stack, " (");
        append_name(stack, text_source(frame).text);
        buffer_printf(stack, ")");
    }
}

static bool fold_group(struct symbolizer *symbolizer, const struct group *group,
                       json_object *stacks)
{
    SCOPED_JSON json_object *frames = json_object_new_array();
    frames_append_stack(symbolizer, group->kernel, group->pc, group->probe, frames);
    SCOPED(buffer_deinit) struct buffer stack = {0};
    append_name(&stack, text_function(symbolizer_kernel_symbol(symbolizer, group->kernel)).text);
    for (size_t depth = json_length(frames); depth-- > 0;)
        append_frame(&stack, json_at(frames, depth), depth == 0);
    const char *key = buffer_text(&stack);
    json_set_integer(stacks, key, json_integer(stacks, key, 0) + group->warps);
    return !stack.failed;
}

bool profile_fold(const struct snapshot *snapshot, json_object *stacks, struct error *error)
{
    SCOPED_SYMBOLIZER struct symbolizer *symbolizer = symbolizer_create(snapshot);
    if (!symbolizer)
        return fail_memory(error);
    vector_each (sample, &snapshot->samples) {
        struct snapshot view = *snapshot;
        view.samples.items = sample;
        view.samples.count = 1;
        SCOPED(grouping_deinit) struct grouping grouping = {0};
        if (!grouping_build(&view, symbolizer, &grouping, error))
            return false;
        vector_each (group, &grouping.groups) {
            if (!fold_group(symbolizer, group, stacks))
                return fail_memory(error);
        }
    }
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    json_object *a = *(json_object *const *)left;
    json_object *b = *(json_object *const *)right;
    int order = COMPARE(json_integer(b, "warps", 0), json_integer(a, "warps", 0));
    return order ? order : strcmp(json_text(a, "stack", ""), json_text(b, "stack", ""));
}

json_object *profile_rank(json_object *stacks)
{
    json_object *rows = json_object_new_array();
    json_object_object_foreach (stacks, stack, warps) {
        json_object *row = json_push(rows, json_object_new_object());
        json_set_text(row, "stack", stack);
        json_set(row, "warps", json_object_get(warps));
    }
    if (json_length(rows))
        json_object_array_sort(rows, compare_rows);
    return rows;
}
