/* print, set, locals and args. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "ctl/cli/commands/query.h"
#include "ctl/cli/commands/values.h"
#include "ctl/cli/shell/words.h"
#include "ctl/debugger/inspection.h"
#include "ctl/debugger/show.h"
#include "ctl/render/text.h"

enum {
    MEMBER_DEPTH = 4
};

#define FORMAT_OPTION                                                    \
    {                                                                    \
        "format", 'f', "F", "integers as x (hex), d, u, o or t (binary)" \
    }

struct names_request {
    struct variables_style style;
    const char *expression;
    const char *value;
    /* The caller owns the result. */
    json_object *(*ask)(const struct inspection *inspection, const struct names_request *request,
                        struct error *error);
};

static bool is_bare_register(const char *text)
{
    return fnmatch("*( )@(pc|?(u)[rp]+([0-9]))*( )", text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static json_object *collect(struct query *query, struct error *error)
{
    const struct names_request *request = query->request;
    SCOPED(inspection_deinit) struct inspection inspection = {0};
    if (!inspection_init(&inspection, query->debuggee, query->at, query->level, error))
        return NULL;
    SCOPED_JSON json_object *result = request->ask(&inspection, request, error);
    /* One unreadable variable is part of the answer; the end of the program is not. */
    if (!result && error->code == ERROR_NOT_FOUND && request->expression &&
        is_bare_register(request->expression))
        error_set(error, ERROR_NOT_FOUND, "%s (a register's name starts with $)", error->message);
    if (!client_closed(query->debuggee->client))
        return TAKE(result);
    error_set(error, ERROR_NO_AGENT, "the program ended while it was being read");
    return NULL;
}

static bool run_request(struct invocation *invocation, struct names_request request,
                        void (*print)(json_object *result), struct error *error)
{
    const char *format = invocation_text(invocation, "format");
    request.style.depth = MEMBER_DEPTH;
    if (format) {
        request.style.format = (char)tolower((unsigned char)*format);
        if (strlen(format) != 1 || !strchr("xduot", request.style.format))
            return fail(error, ERROR_USAGE, "'%s' is not a format: use x, d, u, o or t", format);
    }
    return query_run(invocation, collect, &request, print, error);
}

static void print_variable(json_object *variable)
{
    const char *problem = json_text(variable, "error", NULL);
    text_print("%s = ", json_text(variable, "name", "?"));
    if (problem)
        text_print("<%s>", problem);
    else
        text_print("%s", json_text(variable, "value", ""));
    text_print("  (%s)\n", json_text(variable, "type", "?"));
}

static json_object *ask_value(const struct inspection *inspection,
                              const struct names_request *request, struct error *error)
{
    return variables_evaluate(&inspection->frame, request->expression, request->style, error);
}

static bool run_print(struct invocation *invocation, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    struct names_request request = {.expression = query_join(invocation, &text), .ask = ask_value};
    return run_request(invocation, request, print_variable, error);
}

const struct command command_print = {
    .name = "print",
    .aliases = "p",
    .arguments = "EXPRESSION",
    .summary = "Show the value of a C expression",
    .details = "Variables need -G. Without it there are threadIdx, blockIdx, $pc, $R4, $UR4, $P0,\n"
               "and the kernel's arguments as arg0, arg1 and so on. p[0]@8 is an array of eight.",
    .options =
        (const struct command_option[]){FORMAT_OPTION, QUERY_OPTIONS, QUERY_FRAME_OPTION, {0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .run = run_print,
};

static json_object *ask_assignment(const struct inspection *inspection,
                                   const struct names_request *request, struct error *error)
{
    return variables_assign(&inspection->frame, request->expression, request->value, error);
}

static bool run_set(struct invocation *invocation, struct error *error)
{
    if (invocation_text(invocation, "address"))
        return values_write(invocation, error);
    if (invocation_text(invocation, "space") || invocation_text(invocation, "bank") ||
        invocation_text(invocation, "type"))
        return fail(error, ERROR_USAGE, "--space, --bank and --type go with --address");

    /* gdb's `set var n = 5`; but `set var = 5` and `set var 5` are about a variable of that name.
     */
    if (invocation->argument_count > 1 &&
        words_is_one_of(invocation->arguments[0], "var variable") &&
        invocation->arguments[1][0] != '=' &&
        (invocation->argument_count > 2 || strchr(invocation->arguments[1], '='))) {
        invocation->arguments++;
        invocation->argument_count--;
    }
    SCOPED(buffer_deinit) struct buffer text = {0};
    const char *equals = variables_find_assignment(query_join(invocation, &text));
    struct names_request request = {.ask = ask_assignment};
    if (equals) {
        text.data[equals - text.data] = '\0';
        request.expression = text.data;
        request.value = equals + 1;
    } else if (invocation->argument_count == 2) {
        request.expression = invocation->arguments[0];
        request.value = invocation->arguments[1];
    } else {
        return fail(error, ERROR_USAGE, "say what to change and to what, as in 'set n = 5'");
    }
    return run_request(invocation, request, print_variable, error);
}

const struct command command_set = {
    .name = "set",
    .arguments = "TARGET = VALUE | --address ADDRESS VALUE...",
    .summary = "Change a variable, a register or memory",
    .details = "Needs WARPSPY_ALLOW=write in the job. A register is $R4, $UR4, $P0 or $UP0.\n"
               "Put -- before a value that starts with a minus sign.",
    .options = (const struct command_option[]){{"address", 'a', "ADDRESS",
                                                "write the values to memory from here on"},
                                               VALUES_MEMORY_OPTIONS,
                                               QUERY_OPTIONS,
                                               QUERY_FRAME_OPTION,
                                               {0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .run = run_set,
};

/* Takes `variables`, which may be NULL after a failure. */
static json_object *list_result(const struct inspection *inspection, const char *key,
                                json_object *variables)
{
    json_object *result = variables ? json_object_new_object() : NULL;
    json_set(result, "thread", json_object_get(inspection->thread));
    json_set(result, key, variables);
    return result;
}

static void print_list(json_object *result)
{
    json_object *locals = json_get(result, "locals");
    json_object *variables = locals ? locals : json_get(result, "arguments");
    show_thread(result);
    json_each (variable, variables)
        print_variable(variable);
    if (json_length(variables) == 0)
        text_print("No %s.\n", locals ? "locals" : "arguments");
}

static json_object *ask_locals(const struct inspection *inspection,
                               const struct names_request *request, struct error *error)
{
    return list_result(inspection, "locals", inspection_locals(inspection, request->style, error));
}

static bool run_locals(struct invocation *invocation, struct error *error)
{
    return run_request(invocation, (struct names_request){.ask = ask_locals}, print_list, error);
}

const struct command command_locals = {
    .name = "locals",
    .summary = "Show the frame's parameters and local variables (needs -G)",
    .options =
        (const struct command_option[]){FORMAT_OPTION, QUERY_OPTIONS, QUERY_FRAME_OPTION, {0}},
    .run = run_locals,
};

static json_object *ask_arguments(const struct inspection *inspection,
                                  const struct names_request *request, struct error *error)
{
    return list_result(
        inspection, "arguments",
        variables_list(&inspection->frame, VARIABLES_KERNEL_ARGUMENTS, request->style, error));
}

static bool run_args(struct invocation *invocation, struct error *error)
{
    return run_request(invocation, (struct names_request){.ask = ask_arguments}, print_list, error);
}

const struct command command_args = {
    .name = "args",
    .summary = "Show the arguments that the focused kernel was launched with",
    .options = (const struct command_option[]){FORMAT_OPTION, QUERY_OPTIONS, {0}},
    .run = run_args,
};
