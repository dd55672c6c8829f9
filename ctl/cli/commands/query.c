#include "ctl/cli/commands/query.h"

#include <string.h>

#include "ctl/cli/outputs.h"
#include "ctl/render/output.h"
#include "ctl/render/text.h"

const struct command_option query_options[] = {QUERY_OPTIONS, {0}};
const struct command_option query_frame_options[] = {QUERY_OPTIONS, QUERY_FRAME_OPTION, {0}};

bool query_selector(const struct invocation *invocation, json_object **at, struct error *error)
{
    static const char *const indices[] = {"block", "thread"};
    static const struct {
        const char *option;
        const char *key;
        uint64_t maximum;
    } numbers[] = {
        {"grid", "grid_id", INT64_MAX}, {"device", "device", UINT16_MAX}, {"sm", "sm", UINT16_MAX},
        {"slot", "slot", UINT8_MAX},    {"lane", "lane", WARP_LANES - 1},
    };
    SCOPED_JSON json_object *selector = json_object_new_object();
    if (!selector)
        return fail_memory(error);
    for (size_t i = 0; i < COUNT_OF(indices); i++) {
        struct dim3 index = {0};
        if (!invocation_index(invocation, indices[i], &index, error))
            return false;
        if (invocation_text(invocation, indices[i]))
            json_set_dim3(selector, indices[i], index);
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint64_t number = 0;
        if (!invocation_unsigned(invocation, numbers[i].option, 0, numbers[i].maximum, &number,
                                 error))
            return false;
        if (invocation_text(invocation, numbers[i].option))
            json_set_integer(selector, numbers[i].key, (int64_t)number);
    }
    if ((json_get(selector, "block") || json_get(selector, "thread")) &&
        (json_get(selector, "sm") || json_get(selector, "slot") || json_get(selector, "lane")))
        return fail(error, ERROR_USAGE,
                    "choose by --block and --thread, or by --sm, --slot and --lane, not by both");
    *at = json_object_object_length(selector) > 0 ? TAKE(selector) : NULL;
    return true;
}

/* The agent would stop the GPU for each request by itself, but then a stack and the memory it
 * points to would come from different moments, and each request would pay for an attach. */
static bool pause_if_running(struct query *query, struct error *error)
{
    SCOPED_JSON json_object *stop = NULL;
    if (!debuggee_stop(query->debuggee, false, &stop, error))
        return false;
    if (stop)
        return true;
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_boolean(params, "lease", false);
    json_set_boolean(params, "brief", true);
    struct error problem = {0};
    stop = debuggee_call(query->debuggee, "pause", NULL, params, &problem);
    if (!stop)
        return problem.code == ERROR_DENIED || fail(error, problem.code, "%s", problem.message);
    /* A breakpoint may have come first. */
    if (strcmp(json_text(stop, "reason", ""), "pause") == 0)
        query->pause = json_integer(stop, "id", 0);
    return true;
}

void query_resume(struct query *query)
{
    if (!query->pause)
        return;
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_integer(params, "stop", query->pause);
    query->pause = 0;
    /* The command's own deadline may be what ended it. */
    query->debuggee->deadline = clock_now() + COMMAND_DEFAULT_TIMEOUT;
    debuggee_tell(query->debuggee, "continue", params, NULL);
}

bool query_run(struct invocation *invocation, query_collect *collect, void *request,
               void (*print)(json_object *result), struct error *error)
{
    SCOPED_JSON json_object *at = NULL;
    uint64_t level = 0;
    uint64_t page = 0;
    if (!query_selector(invocation, &at, error) ||
        !invocation_unsigned(invocation, "page", 0, UINT16_MAX, &page, error) ||
        !invocation_unsigned(invocation, "frame", 0, UINT16_MAX, &level, error) ||
        !outputs_check(invocation, INPUT_OTHER, NULL, error))
        return false;
    SCOPED(debuggee_forget) struct debuggee own = {.client = invocation_client(invocation, error)};
    if (!own.client)
        return false;

    struct query query = {
        .invocation = invocation,
        .debuggee = invocation->session->debuggee ? invocation->session->debuggee : &own,
        .at = at,
        .level = level,
        .page = page,
        .request = request,
    };
    query.debuggee->deadline = invocation->deadline;
    if (!pause_if_running(&query, error))
        return false;
    SCOPED_JSON json_object *result = collect(&query, error);
    query_resume(&query);
    if (result)
        invocation_print(invocation, result, print);
    return result != NULL;
}

json_object *query_frame(struct query *query, struct error *error)
{
    SCOPED_JSON json_object *backtrace = debuggee_backtrace(query->debuggee, query->at, error);
    return backtrace ? json_object_get(debuggee_frame(backtrace, query->level, error)) : NULL;
}

const char *query_join(const struct invocation *invocation, struct buffer *text)
{
    for (int i = 0; i < invocation->argument_count; i++)
        buffer_printf(text, "%s%s", i ? " " : "", invocation->arguments[i]);
    return buffer_text(text);
}

bool query_save(const char *path, const struct buffer *bytes, json_object *result,
                struct error *error)
{
    json_set_text(result, "path", path);
    json_set_integer(result, "size", (int64_t)bytes->size);
    return output_write(path, bytes->data, bytes->size, error);
}

void query_print_saved(json_object *result)
{
    if (!output_is_standard(json_text(result, "path", "")))
        text_print("Saved %s to %s\n", text_size((uint64_t)json_integer(result, "size", 0)).text,
                   json_text(result, "path", ""));
}
