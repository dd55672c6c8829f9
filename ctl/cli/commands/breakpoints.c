/* Setting, listing and changing breakpoints. */

#include "base/parse.h"
#include "ctl/cli/commands/query.h"
#include "ctl/render/describe.h"

static bool copy_index(const struct invocation *invocation, const char *name, json_object *params,
                       struct error *error)
{
    struct dim3 index = {0};
    if (!invocation_index(invocation, name, &index, error))
        return false;
    if (invocation_flag(invocation, name))
        json_set_dim3(params, name, index);
    return true;
}

static bool read_conditions(const struct invocation *invocation, json_object *params,
                            struct error *error)
{
    uint64_t after = 0;
    int64_t lease = 0;
    if (!copy_index(invocation, "block", params, error) ||
        !copy_index(invocation, "thread", params, error) ||
        !invocation_unsigned(invocation, "after", 0, UINT32_MAX, &after, error) ||
        !invocation_duration(invocation, "lease", &lease, error))
        return false;
    if (after)
        json_set_integer(params, "after", (int64_t)after);
    if (lease)
        json_set_seconds(params, "lease", lease);
    if (invocation_flag(invocation, "temporary"))
        json_set_boolean(params, "temporary", true);
    if (invocation_flag(invocation, "dump"))
        json_set_boolean(params, "dump", true);
    return true;
}

static bool run_break(struct invocation *invocation, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    /* A signature has spaces: scale(float *, int). */
    SCOPED(buffer_deinit) struct buffer location = {0};
    json_set_text(params, "location", query_join(invocation, &location));
    return read_conditions(invocation, params, error) &&
           invocation_show(invocation, "break", params, describe_breakpoint, error);
}

static void print_breakpoints(json_object *result)
{
    if (json_length(json_get(result, "breakpoints")) == 0)
        text_print("No breakpoints\n");
    json_each (breakpoint, json_get(result, "breakpoints"))
        describe_breakpoint(breakpoint);
}

/* One request for each number, or one for all; made before any is sent, so a typo changes nothing.
 */
static bool plan_changes(const struct invocation *invocation, json_object *requests,
                         struct error *error)
{
    bool all = invocation_flag(invocation, "all") || invocation->argument_count == 0;
    for (char **word = invocation->arguments; *word; word++) {
        uint64_t number;
        if (parse_is_word(*word, "all"))
            all = true;
        else if (parse_unsigned(*word, UINT32_MAX, &number, NULL))
            json_set_integer(json_push(requests, json_object_new_object()), "number",
                             (int64_t)number);
        else
            return fail(error, ERROR_USAGE, "'%.80s' is not a breakpoint's number", *word);
    }
    if (all && json_length(requests))
        return fail(error, ERROR_USAGE, "%s takes either numbers or --all",
                    invocation->command->name);
    if (all)
        json_set_boolean(json_push(requests, json_object_new_object()), "all", true);
    return true;
}

static void print_changes(json_object *result)
{
    json_object_object_foreach (result, change, numbers) {
        size_t count = json_length(numbers);
        text_print("%s", count == 0 ? "No breakpoints" : count == 1 ? "Breakpoint" : "Breakpoints");
        for (size_t i = 0; i < count; i++)
            text_print("%s %d", i ? "," : "", json_object_get_int(json_at(numbers, i)));
        text_print(" %s\n", change);
    }
}

/* The method has the command's name, and the result's key is its past tense. */
static bool run_change(struct invocation *invocation, struct error *error)
{
    const char *method = invocation->command->name;
    struct phrase key = text_format("%sd", method);
    SCOPED_JSON json_object *requests = json_object_new_array();
    SCOPED_JSON json_object *result = json_object_new_object();
    json_object *changed = json_set(result, key.text, json_object_new_array());
    if (!plan_changes(invocation, requests, error))
        return false;
    json_each (params, requests) {
        SCOPED_JSON json_object *reply = invocation_call(invocation, method, params, error);
        if (!reply && json_length(changed))
            error_prefix(error, "%s %s, then", key.text, json_object_get_string(changed));
        if (!reply)
            return false;
        json_each (number, json_get(reply, key.text))
            json_push(changed, json_object_get(number));
    }
    invocation_print(invocation, result, print_changes);
    return true;
}

const struct command command_break = {
    .name = "break",
    .aliases = "b",
    .arguments = "LOCATION",
    .summary = "Set a breakpoint, also in code that has not loaded yet",
    .details =
        "LOCATION is a function (reduce, ops::reduce<float>), a pattern ('*gemm*'), FILE:LINE,\n"
        "FUNCTION+0x120, *0xADDRESS, or '*' for the entry of every kernel.\n"
        "The breakpoint lasts until the lease ends: 5 minutes after the last command.",
    .options =
        (const struct command_option[]){
            {"block", 0, "X[,Y,Z]", "stop only in this block"},
            {"thread", 0, "X[,Y,Z]", "stop only for this thread"},
            {"after", 0, "N", "let this many hits pass first"},
            {"temporary", 't', NULL, "delete it at its first stop"},
            {"dump", 0, NULL, "save a snapshot, once for each launch, and carry on"},
            {"lease", 0, "TIME", "keep it for at least this long with no further command"},
            COMMAND_FORCE_OPTION,
            {0},
        },
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .run = run_break,
};

const struct command command_breakpoints = {
    .name = "breakpoints",
    .summary = "List the breakpoints",
    .print = print_breakpoints,
};

#define CHANGE_COMMAND(verb, other_names, text, ...)                                     \
    const struct command command_##verb = {                                              \
        .name = #verb,                                                                   \
        .aliases = (other_names),                                                        \
        .arguments = "[NUMBER]...",                                                      \
        .summary = (text),                                                               \
        .options =                                                                       \
            (const struct command_option[]){                                             \
                {"all", 'a', NULL, "every breakpoint, as with no number"}, __VA_ARGS__}, \
        .maximum_arguments = COMMAND_MANY,                                               \
        .run = run_change,                                                               \
    }

CHANGE_COMMAND(delete, "d", "Delete breakpoints", {0});
CHANGE_COMMAND(enable, NULL, "Turn breakpoints back on", COMMAND_FORCE_OPTION, {0});
CHANGE_COMMAND(disable, NULL, "Turn breakpoints off and keep them", {0});
