/* `status` and `launches`: what the agent knows without touching the GPU. */
#include <inttypes.h>

#include "ctl/cli/command.h"
#include "ctl/render/describe.h"

enum {
    LAUNCHES_DEFAULT = 100,
    LAUNCHES_LIMIT = 4096,
    COMMAND_WIDTH = 80,
};

static void print_identity(json_object *status, int64_t now)
{
    text_print("pid %" PRIu64 " on %s", json_hex(status, "pid"),
               describe_word(status, "host").text);
    if (json_get(status, "rank"))
        text_print(", rank %" PRIu64, json_hex(status, "rank"));
    if (json_hex(status, "world_size"))
        text_print(" of %" PRIu64, json_hex(status, "world_size"));
    text_print(": %s\n", text_fit(json_text(status, "command", NULL), COMMAND_WIDTH).text);
    text_print("State:     ");
    json_object *call = describe_longest_call(status);
    if (call)
        text_print("in %s for %s; ", describe_word(call, "call").text,
                   describe_age(call, "since", now).text);
    text_print("debugger %s", describe_state(status).text);
    if (json_hex(status, "breakpoints"))
        text_print(", with %s", text_count(json_hex(status, "breakpoints"), "breakpoint").text);
    if (json_get(status, "lease"))
        text_print("; the lease ends in %s", text_duration(json_seconds(status, "lease")).text);
    text_print("\n");
    if (json_get(status, "stop")) {
        text_print("           ");
        describe_stop(json_get(status, "stop"));
    }
    text_print("Agent:     version %s, up for %s, allows %s\n",
               describe_word(status, "version").text, describe_age(status, "started", now).text,
               describe_word(status, "allow").text);
}

static void print_debugger(json_object *debugger)
{
    if (json_boolean(debugger, "available"))
        text_print("Debugger:  available%s%s, attached %s so far\n",
                   json_get(debugger, "api_version") ? ", API " : "",
                   json_get(debugger, "api_version") ? describe_word(debugger, "api_version").text
                                                     : "",
                   text_count(json_hex(debugger, "attaches"), "time").text);
    else
        text_paragraph("Debugger:  unavailable: ",
                       json_text(debugger, "reason", "no reason given"));
    if (json_get(debugger, "warning"))
        text_paragraph("Warning:   ", json_text(debugger, "warning", ""));
}

static void print_pacing(json_object *pacing)
{
    if (!json_boolean(pacing, "enabled")) {
        const char *reason = json_text(pacing, "reason", NULL);
        text_paragraph(reason ? "Pacing:    off: " : "Pacing:    ", reason ? reason : "off");
        return;
    }
    text_print("Pacing:    %s, ", text_count(json_hex(pacing, "holds"), "hold").text);
    if (json_get(pacing, "bound"))
        text_print("of which %" PRIu64 " reached the bound of %s\n", json_hex(pacing, "overruns"),
                   text_duration(json_seconds(pacing, "bound")).text);
    else
        text_print("with no bound\n");
}

static void print_watchdog(json_object *watchdog)
{
    if (watchdog)
        text_print("Watchdog:  %s, %s", text_duration(json_seconds(watchdog, "period")).text,
                   text_count(json_hex(watchdog, "reports"), "report").text);
    else
        text_print("Watchdog:  off");
    if (json_get(watchdog, "last_report"))
        text_print(", the last in %s", describe_word(watchdog, "last_report").text);
    text_print("\n");
}

static void print_status(json_object *status)
{
    int64_t now = clock_wall();
    print_identity(status, now);
    print_debugger(json_get(status, "debugger"));
    print_pacing(json_get(status, "pacing"));
    print_watchdog(json_get(status, "watchdog"));
    text_print("Launches:  %" PRIu64, json_hex(status, "launches"));
    if (json_seconds(status, "last_launch"))
        text_print(", the last %s ago", describe_age(status, "last_launch", now).text);
    text_print("\n");
    if (json_length(json_get(status, "calls")) || json_length(json_get(status, "streams")))
        text_print("Host:\n");
    describe_calls(json_get(status, "calls"), now);
    describe_streams(json_get(status, "streams"), now);
}

static void print_launches(json_object *result)
{
    json_object *launches = json_get(result, "launches");
    uint64_t total = json_hex(result, "total");
    if (json_length(launches) < total)
        text_print("The last %zu of ", json_length(launches));
    text_print("%s%s\n", text_count(total, "launch").text, total ? ", oldest first:" : "");
    describe_launches(launches, SIZE_MAX, clock_wall());
}

static bool run_launches(struct invocation *invocation, struct error *error)
{
    uint64_t count = LAUNCHES_DEFAULT;
    if (!invocation_unsigned(invocation, "count", 1, LAUNCHES_LIMIT, &count, error))
        return false;
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_integer(params, "limit", (int64_t)count);
    return invocation_show(invocation, "launches", params, print_launches, error);
}

const struct command command_status = {
    .name = "status",
    .summary = "Show the agent's state and which threads are inside CUDA calls",
    .print = print_status,
};

const struct command command_launches = {
    .name = "launches",
    .summary = "List the latest kernel and graph launches",
    .details =
        "Repeats share a row. One not marked 'done' is queued, running, or not yet seen to end.",
    .options =
        (const struct command_option[]){
            {"count", 'n', "N", "how many, up to 4096 (default 100)"},
            {0},
        },
    .run = run_launches,
};
