/* step, next, finish, until, attach, detach and hold. */
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/commands/query.h"
#include "ctl/debugger/show.h"
#include "ctl/render/text.h"

enum {
    STEP_COUNT_LIMIT = 100000
};

/* `next` and `finish` are named as in the protocol. */
static const char *step_unit(const struct invocation *invocation)
{
    const char *name = invocation->command->name;
    if (strcmp(name, "stepi") == 0 || invocation_flag(invocation, "instruction"))
        return "instruction";
    return strcmp(name, "step") == 0 ? "line" : name;
}

static bool run_step(struct invocation *invocation, struct error *error)
{
    uint64_t count = 1;
    if (invocation->argument_count > 0 &&
        !parse_unsigned(invocation->arguments[0], STEP_COUNT_LIMIT, &count, error))
        return fail_prefix(error, "COUNT");
    if (count == 0)
        return fail(error, ERROR_USAGE, "COUNT must be at least 1");
    json_object *at = NULL;
    if (!query_selector(invocation, &at, error))
        return false;
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set(params, "at", at);
    json_set_text(params, "by", step_unit(invocation));
    json_set_integer(params, "count", (int64_t)count);
    return invocation_show(invocation, "step", params, show_stop, error);
}

const struct command command_step = {
    .name = "step",
    .aliases = "s",
    .arguments = "[COUNT]",
    .summary = "Run the focused warp to the next source line, entering calls",
    .details = "The other warps stay stopped, but for those that a barrier waits for.",
    .options = (const struct command_option[]){{"instruction", 'i', NULL, "step by instructions"},
                                               QUERY_OPTIONS,
                                               {0}},
    .maximum_arguments = 1,
    .run = run_step,
};

const struct command command_stepi = {
    .name = "stepi",
    .aliases = "si",
    .arguments = "[COUNT]",
    .summary = "Run the focused warp for one instruction",
    .options = query_options,
    .maximum_arguments = 1,
    .run = run_step,
};

const struct command command_next = {
    .name = "next",
    .aliases = "n",
    .arguments = "[COUNT]",
    .summary = "Run the focused warp to the next line of this function, over calls",
    .options = query_options,
    .maximum_arguments = 1,
    .run = run_step,
};

const struct command command_finish = {
    .name = "finish",
    .aliases = "fin",
    .summary = "Run the focused warp until this function returns",
    .options = query_options,
    .run = run_step,
};

static bool add_warp(json_object *warps, json_object *at, const char *text, struct error *error)
{
    const char *colon = strchr(text, ':');
    if (!colon)
        return fail(error, ERROR_USAGE, "--warp takes BLOCK:THREAD, such as 3:64, not '%s'", text);
    SCOPED_FREE char *block_text = strndup(text, (size_t)(colon - text));
    struct dim3 block;
    struct dim3 thread;
    if (!block_text)
        return fail_memory(error);
    if (!parse_index(block_text, &block, error) || !parse_index(colon + 1, &thread, error))
        return fail_prefix(error, "--warp");
    json_object *warp = json_push(warps, json_object_new_object());
    json_set(warp, "device", json_object_get(json_get(at, "device")));
    json_set(warp, "grid_id", json_object_get(json_get(at, "grid_id")));
    json_set_dim3(warp, "block", block);
    json_set_dim3(warp, "thread", thread);
    return true;
}

static void print_arrival(json_object *stop)
{
    text_print("%s arrived.\n",
               text_count((uint64_t)json_integer(stop, "arrived", 0), "warp").text);
    show_stop(stop);
}

static bool run_until(struct invocation *invocation, struct error *error)
{
    SCOPED_JSON json_object *at = NULL;
    if (!query_selector(invocation, &at, error))
        return false;
    SCOPED_JSON json_object *warps = json_object_new_array();
    vector_each (option, &invocation->options) {
        if (strcmp(option->name, "warp") == 0 && !add_warp(warps, at, option->value, error))
            return false;
    }
    if (json_length(warps) == 0)
        json_push(warps, TAKE(at));

    SCOPED(buffer_deinit) struct buffer location = {0};
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_text(params, "location", query_join(invocation, &location));
    if (json_length(warps) > 0)
        json_set(params, "warps", TAKE(warps));
    return invocation_show(invocation, "until", params, print_arrival, error);
}

const struct command command_until = {
    .name = "until",
    .aliases = "u advance",
    .arguments = "LOCATION",
    .summary = "Run chosen warps to a location while the rest stay stopped",
    .options = (const struct command_option[]){{"warp", 'w', "BLOCK:THREAD",
                                                "the warp that holds this thread; repeatable"},
                                               QUERY_OPTIONS,
                                               {0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .run = run_until,
};

static void print_attached(json_object *result)
{
    (void)result;
    text_print("Attached: a GPU fault now stops for inspection. Launches are slower until "
               "'detach'.\n");
}

const struct command command_attach = {
    .name = "attach",
    .summary = "Stay attached, so that a GPU fault stops for inspection",
    .options = command_force_options,
    .print = print_attached,
};

static void print_detached(json_object *result)
{
    (void)result;
    text_print("The agent detaches once no breakpoint, stop or other client needs it.\n");
}

const struct command command_detach = {
    .name = "detach",
    .summary = "End 'attach' and 'hold'",
    .print = print_detached,
};

static void print_hold(json_object *result)
{
    text_print("The program %s at each module load.\n",
               json_boolean(result, "modules") ? "now stops" : "does not stop");
}

static bool run_hold(struct invocation *invocation, struct error *error)
{
    bool hold = true;
    if (invocation->argument_count > 0 && !parse_switch(invocation->arguments[0], &hold, error))
        return false;
    SCOPED_JSON json_object *setting = json_object_new_object();
    json_set_boolean(setting, "modules", hold);
    SCOPED_JSON json_object *result = invocation_call(invocation, "hold", setting, error);
    if (!result)
        return false;
    json_set_boolean(result, "modules", hold);
    invocation_print(invocation, result, print_hold);
    return true;
}

const struct command command_hold = {
    .name = "hold",
    .arguments = "[on|off]",
    .summary = "Stop the program at each module load, until 'continue'",
    .options = command_force_options,
    .maximum_arguments = 1,
    .run = run_hold,
};
