/* `wait`, `pause` and `continue`. */
#include "ctl/cli/command.h"
#include "ctl/debugger/show.h"
#include "ctl/render/text.h"

static bool run_wait(struct invocation *invocation, struct error *error)
{
    struct client *client = invocation_await_client(invocation, error);
    if (!client)
        return false;
    SCOPED_JSON json_object *stop = invocation_call(invocation, "wait", NULL, error);
    /* A program that is killed cannot say that it is ending. */
    if (!stop && error->code == ERROR_NO_AGENT) {
        stop = json_object_new_object();
        json_set_text(stop, "reason", "exit");
    }
    if (stop)
        invocation_print(invocation, stop, show_stop);
    return stop != NULL;
}

static bool run_pause(struct invocation *invocation, struct error *error)
{
    int64_t lease = 0;
    if (!invocation_duration(invocation, "lease", &lease, error))
        return false;
    SCOPED_JSON json_object *params = json_object_new_object();
    if (lease)
        json_set_seconds(params, "lease", lease);
    return invocation_show(invocation, "pause", params, show_stop, error);
}

static bool run_continue(struct invocation *invocation, struct error *error)
{
    if (!invocation_flag(invocation, "wait"))
        return invocation_show(invocation, "continue", NULL, show_resumed, error);
    SCOPED_JSON json_object *result = invocation_call(invocation, "continue", NULL, error);
    if (!invocation_flag(invocation, "timeout"))
        invocation->deadline = NEVER;
    return result && run_wait(invocation, error);
}

const struct command command_wait = {
    .name = "wait",
    .summary = "Wait until the GPU stops or the program ends",
    .details = "It also waits for a program that is still starting: with -p for as long as that\n"
               "process lives, otherwise for --timeout or 20 s.",
    .open_ended = true,
    .run = run_wait,
};

const struct command command_pause = {
    .name = "pause",
    .summary = "Stop the GPU until 'continue'",
    .details = "A forgotten stop ends with the lease: 5 minutes after the last command.",
    .options =
        (const struct command_option[]){
            {"lease", 0, "TIME", "stay stopped for at least this long with no further command"},
            COMMAND_FORCE_OPTION,
            {0},
        },
    .run = run_pause,
};

const struct command command_continue = {
    .name = "continue",
    .aliases = "c resume",
    .summary = "Resume the GPU, or release a program held by 'run --wait'",
    .options =
        (const struct command_option[]){
            {"wait", 'w', NULL, "then wait for the next stop"},
            {0},
        },
    .run = run_continue,
};
