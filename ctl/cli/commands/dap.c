#include "ctl/cli/execute.h"
#include "ctl/debugger/dap/adapter.h"

static void run_words(int count, char **words)
{
    command_execute(&(struct session){0}, count, words);
}

static bool run_dap(struct invocation *invocation, struct error *error)
{
    return adapter_serve(invocation->target, invocation->timeout, run_words, error);
}

const struct command command_dap = {
    .name = "dap",
    .summary = "Serve the Debug Adapter Protocol on standard input and output",
    .details =
        "For editors. --timeout applies to each request, and -p is the process to attach to\n"
        "when the editor names none.",
    .outside_shell = true,
    .run = run_dap,
};
