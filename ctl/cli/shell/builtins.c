/* The commands that only the shell has, or that do more there. */
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/execute.h"
#include "ctl/cli/shell/shell.h"
#include "ctl/debugger/show.h"
#include "ctl/render/text.h"

/* A Ctrl-C that comes just before a wait begins does not end it. */
#define INTERRUPT_POLL (200 * MILLISECOND)

static bool run_quit(struct shell *shell, const word_list *words, struct error *error)
{
    (void)words;
    (void)error;
    shell->done = true;
    return true;
}

static bool run_help(struct shell *shell, const word_list *words, struct error *error)
{
    (void)error;
    if (words->count > 1 && command_find(words->items[1]) && !shell_find_builtin(words->items[1])) {
        command_execute(shell->invocation->session, 2, (char *[]){words->items[1], "--help", NULL});
        return true;
    }
    struct table table = {0};
    for (const struct command_row *row = command_table; row->command; row++) {
        if (!row->command->outside_shell)
            table_row(&table, "%s\t%s", row->command->name, row->command->summary);
    }
    table_print(&table, 2, "");
    text_print("\nAs in gdb:\n"
               "  b LOCATION [if block B thread T], tbreak, d [N], c, c &, s, si, n, fin, u\n"
               "  frame [N], up, down, cuda block B thread T, p/x EXPRESSION, set var x = 1\n"
               "  x/8xw ADDRESS, info registers|locals|args|breakpoints|kernels, l, quit\n"
               "'help COMMAND' says more. Ctrl-C pauses the GPU; an empty line repeats a step.\n");
    return true;
}

/* With no stop by then, the error is that of the wait: a timeout, or the end of the program. */
static bool await_stop(struct shell *shell, json_object **stop, struct error *error)
{
    struct client *client = shell->debuggee.client;
    int64_t timeout = shell->invocation->timeout;
    int64_t deadline = timeout == NEVER ? NEVER : clock_now() + timeout;
    for (bool unsure = true;;) {
        shell_renew_deadline(shell);
        bool interrupted = shell_take_interrupt();
        if (interrupted && !debuggee_tell(&shell->debuggee, "pause", NULL, error))
            return false;
        if ((unsure || interrupted) && shell_new_stop(shell, stop, error) && *stop)
            return true;
        SCOPED_JSON json_object *event =
            client_event(client, MINIMUM(deadline, clock_now() + INTERRUPT_POLL), error);
        if (!event && clock_now() >= deadline)
            return fail(error, ERROR_TIMEOUT, "nothing stopped within %s",
                        text_duration(timeout).text);
        if (!event && client_closed(client))
            return false;
        unsure = event && shell_take_event(shell, event);
    }
}

static void print_ended(json_object *result)
{
    (void)result;
    text_print("The program has ended.\n");
}

static bool is_start(json_object *stop)
{
    return strcmp(json_text(stop, "reason", ""), "start") == 0;
}

/* A stop that came unseen, as between two lines of a script, is the one to wait for rather than
 * the one to leave. The hold before the first kernel is never waited for. */
static bool run_continue(struct shell *shell, const word_list *words, struct error *error)
{
    bool background = words->count == 2 && strcmp(words->items[1], "&") == 0;
    if (words->count > 1 && !background && !words_is_one_of(words->items[1], "--wait -w"))
        return fail(error, ERROR_USAGE, "continue takes nothing, or & so as not to wait");
    SCOPED_JSON json_object *stop = NULL;
    if (!shell_new_stop(shell, &stop, error))
        return false;
    while (!stop || is_start(stop) || background) {
        json_object_put(TAKE(stop));
        if (shell->stopped && !debuggee_tell(&shell->debuggee, "continue", NULL, error))
            return false;
        shell->stopped = false;
        SCOPED_JSON json_object *result = json_object_new_object();
        if (background) {
            invocation_print(shell->invocation, result, show_resumed);
            return true;
        }
        if (await_stop(shell, &stop, error))
            continue;
        if (!client_closed(shell->debuggee.client))
            return false;
        json_set_text(result, "reason", "exit");
        invocation_print(shell->invocation, result, print_ended);
        shell->done = shell->prompt != NULL;
        return true;
    }
    shell_show_stop(shell, stop);
    return true;
}

static void print_frame(json_object *frame)
{
    show_frame(frame);
    show_source_line(frame);
}

/* `direction` is 1 towards the callers, -1 away from them, and 0 for a frame's own number. */
static bool choose_frame(struct shell *shell, const word_list *words, int direction,
                         struct error *error)
{
    uint64_t number = direction ? 1 : shell->level;
    if (words->count > 2)
        return fail(error, ERROR_USAGE, "%s takes one number", words->items[0]);
    if (words->count == 2 && !parse_unsigned(words->items[1], UINT16_MAX, &number, error))
        return false;
    if (direction < 0 && number > shell->level)
        return fail(error, ERROR_NOT_FOUND, "frame 0 is the innermost");
    size_t level = direction > 0 ? shell->level + number
                   : direction   ? shell->level - number
                                 : number;

    SCOPED_JSON json_object *backtrace = debuggee_backtrace(&shell->debuggee, NULL, error);
    json_object *frame = backtrace ? debuggee_frame(backtrace, level, error) : NULL;
    if (!frame)
        return false;
    shell->level = level;
    invocation_print(shell->invocation, frame, print_frame);
    return true;
}

static bool run_frame(struct shell *shell, const word_list *words, struct error *error)
{
    return choose_frame(shell, words, 0, error);
}

static bool run_up(struct shell *shell, const word_list *words, struct error *error)
{
    return choose_frame(shell, words, 1, error);
}

static bool run_down(struct shell *shell, const word_list *words, struct error *error)
{
    return choose_frame(shell, words, -1, error);
}

shell_builtin *shell_find_builtin(const char *name)
{
    static const struct {
        const char *names;
        shell_builtin *run;
    } builtins[] = {
        {"quit q exit", run_quit}, {"help h ?", run_help}, {"continue c cont", run_continue},
        {"frame f", run_frame},    {"up", run_up},         {"down", run_down},
    };
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (words_is_one_of(name, builtins[i].names))
            return builtins[i].run;
    }
    return NULL;
}
