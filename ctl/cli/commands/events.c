/* `events`: the agent's notifications as they come. */
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/command.h"
#include "ctl/render/describe.h"

static const char *const kinds[] = {"context", "module", "launch", "state",   "breakpoint", "stop",
                                    "resume",  "report", "log",    "dropped", "exit"};

/* A bit for the kind, or 0 for one that is not known. */
static uint32_t kind_bit(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (parse_is_word(name, kinds[i]))
            return 1U << i;
    }
    return 0;
}

static bool read_kinds(const struct invocation *invocation, uint32_t *wanted, struct error *error)
{
    vector_each (option, &invocation->options) {
        SCOPED_FREE char *list = strcmp(option->name, "kind") == 0 ? strdup(option->value) : NULL;
        char *rest = list;
        for (const char *name; (name = strsep(&rest, ","));) {
            if (!kind_bit(name))
                return fail(error, ERROR_USAGE, "--kind: no event is a '%.80s' (see --help)", name);
            *wanted |= kind_bit(name);
        }
    }
    return true;
}

static bool subscribe(struct invocation *invocation, struct error *error)
{
    if (!invocation_await_client(invocation, error))
        return false;
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_boolean(params, "history", !invocation_flag(invocation, "no-history"));
    SCOPED_JSON json_object *result = invocation_call(invocation, "subscribe", params, error);
    return result != NULL;
}

static bool run_events(struct invocation *invocation, struct error *error)
{
    uint32_t wanted = 0;
    uint64_t limit = 0;
    if (!read_kinds(invocation, &wanted, error) ||
        !invocation_unsigned(invocation, "count", 1, UINT32_MAX, &limit, error) ||
        !subscribe(invocation, error))
        return false;
    uint64_t shown = 0;
    struct error end = {0};
    while ((!limit || shown < limit) && fflush(stdout) == 0) {
        SCOPED_JSON json_object *event =
            client_event(invocation->session->client, invocation->deadline, &end);
        if (!event)
            break;
        if (wanted && !(wanted & kind_bit(json_text(event, "kind", ""))))
            continue;
        if (invocation->json)
            text_print_json(event, false);
        else
            describe_event(event);
        shown++;
    }
    if (end.code == ERROR_TIMEOUT && limit)
        return fail(error, ERROR_TIMEOUT, "timed out after %" PRIu64 " of %s", shown,
                    text_count(limit, "event").text);
    /* Otherwise the time running out, or the program ending, is how a stream ends. */
    return end.code == ERROR_NONE || end.code == ERROR_TIMEOUT || end.code == ERROR_NO_AGENT ||
           fail(error, end.code, "%s", end.message);
}

const struct command command_events = {
    .name = "events",
    .summary = "Follow contexts, modules, launches and stops as they happen",
    .details = "It starts with the recent past and ends with the program, or after --timeout.\n"
               "Kinds: context, module, launch, state, breakpoint, stop, resume, report, log,\n"
               "dropped, exit.",
    .options =
        (const struct command_option[]){
            {"kind", 0, "KIND,...", "only these"},
            {"count", 'n', "N", "end after this many"},
            {"no-history", 0, NULL, "only what happens from now on"},
            {0},
        },
    .open_ended = true,
    .outside_shell = true,
    .run = run_events,
};
