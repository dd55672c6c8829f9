/* `warpspy shell`: reads lines, runs them over one connection, and shows what happens between. */
#include "ctl/cli/shell/shell.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "ctl/cli/execute.h"
#include "ctl/cli/shell/completion.h"
#include "ctl/debugger/show.h"
#include "ctl/render/describe.h"
#include "ctl/render/text.h"

enum {
    LINE_LIMIT = 65536
};

static volatile sig_atomic_t interrupt_pending;
static volatile sig_atomic_t command_running;

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    interrupt_pending = true;
    if (command_running)
        client_interrupt();
}

bool shell_take_interrupt(void)
{
    bool pending = interrupt_pending;
    interrupt_pending = false;
    return pending;
}

void shell_renew_deadline(struct shell *shell)
{
    shell->debuggee.deadline =
        clock_now() + MINIMUM(shell->invocation->timeout, COMMAND_DEFAULT_TIMEOUT);
}

bool shell_new_stop(struct shell *shell, json_object **stop, struct error *error)
{
    SCOPED_JSON json_object *current = NULL;
    if (!debuggee_stop(&shell->debuggee, shell->stopped, &current, error))
        return false;
    shell->stopped = current != NULL;
    *stop = json_integer(current, "id", 0) == shell->shown_stop ? NULL : TAKE(current);
    return true;
}

static void note_stop(struct shell *shell, json_object *stop)
{
    shell->shown_stop = json_integer(stop, "id", 0);
    shell->level = 0;
}

void shell_show_stop(struct shell *shell, json_object *stop)
{
    prompt_make_room(shell->prompt);
    invocation_print(shell->invocation, stop, show_stop);
    note_stop(shell, stop);
}

bool shell_take_event(struct shell *shell, json_object *event)
{
    const char *kind = json_text(event, "kind", "");
    debuggee_notice(&shell->debuggee, event);
    bool news = words_is_one_of(kind, "report log") ||
                strcmp(json_text(event, "action", ""), "resolved") == 0;
    /* A script's output depends on its commands alone. */
    if (news && shell->prompt) {
        prompt_make_room(shell->prompt);
        invocation_print(shell->invocation, event, describe_event);
    }
    return words_is_one_of(kind, "stop resume dropped");
}

/* At a terminal, acts on Ctrl-C and shows what has happened. False once the program has ended. */
static bool catch_up(void *context)
{
    struct shell *shell = context;
    shell_renew_deadline(shell);
    bool interrupted = shell_take_interrupt();
    struct error error = {0};
    if (interrupted && !debuggee_tell(&shell->debuggee, "pause", NULL, &error)) {
        prompt_make_room(shell->prompt);
        text_warn("cannot pause: %s%s", error.message,
                  error.code == ERROR_UNSAFE ? ". 'pause --force' " CLIENT_FORCE_RISK : "");
    }
    /* Asking about a stop also renews its lease. */
    for (bool unsure = shell->stopped || interrupted;;) {
        SCOPED_JSON json_object *event = client_event(shell->debuggee.client, 0, NULL);
        if (event) {
            unsure |= shell_take_event(shell, event);
            continue;
        }
        if (!unsure || !shell->prompt)
            break;
        unsure = false;
        bool was_stopped = shell->stopped;
        SCOPED_JSON json_object *stop = NULL;
        if (shell_new_stop(shell, &stop, NULL) && stop) {
            shell_show_stop(shell, stop);
        } else if (was_stopped && !shell->stopped) {
            prompt_make_room(shell->prompt);
            text_warn("the GPU runs again");
        }
    }
    return !client_closed(shell->debuggee.client);
}

/* These go first, so that the user's own options override them. */
static bool add_context(const struct shell *shell, const struct command *command, word_list *words,
                        struct error *error)
{
    int64_t timeout = shell->invocation->timeout;
    return (!shell->invocation->json || words_insert(words, 1, error, "--json")) &&
           (timeout == NEVER ||
            words_insert(words, 1, error, "--timeout=%" PRId64 "ms", timeout / MILLISECOND)) &&
           (!command_has_option(command, "frame") ||
            words_insert(words, 1, error, "--frame=%zu", shell->level)) &&
           (!command_has_option(command, "page") ||
            words_insert(words, 1, error, "--page=%" PRIu32, shell->page)) &&
           (vector_push(words) || fail_memory(error));
}

static enum exit_status run_command(struct shell *shell, word_list *words)
{
    struct error error = {0};
    const struct command *command = command_find(words->items[0]);
    if (!command)
        return command_execute(shell->invocation->session, 1, (char *[]){words->items[0], NULL});
    if (!add_context(shell, command, words, &error))
        return command_report(&error, shell->invocation->json);
    enum exit_status status =
        command_execute(shell->invocation->session, (int)words->count - 1, words->items);
    if (status != EXIT_STATUS_DONE)
        return status;

    if (strcmp(command->name, "focus") == 0)
        shell->level = 0;
    /* Each of these has shown the stop, or what is in it. */
    SCOPED_JSON json_object *stop = NULL;
    shell_renew_deadline(shell);
    if (words_is_one_of(command->name, "wait pause step stepi next finish until focus bt") &&
        shell_new_stop(shell, &stop, NULL) && stop)
        note_stop(shell, stop);
    return status;
}

static void remember(struct shell *shell, const char *line, const word_list *words)
{
    const struct command *command = command_find(words->items[0]);
    const char *name = command ? command->name : words->items[0];
    bool again = line == shell->repeated || (shell->repeated && strcmp(name, "list") == 0 &&
                                             words->count == 1 && !strcmp(line, shell->repeated));
    shell->page = again ? shell->page + 1 : 0;
    if (again)
        return;
    free(shell->repeated);
    bool repeats = words_is_one_of(name, "step stepi next finish continue mem disasm list up down");
    shell->repeated = repeats ? strdup(line) : NULL;
}

static enum exit_status run_line(struct shell *shell, const char *line)
{
    struct error error = {0};
    SCOPED(words_deinit) word_list words = {0};
    if (!words_from_line(line, &words, &error))
        return command_report(&error, shell->invocation->json);
    if (words.count == 0)
        return EXIT_STATUS_DONE;
    remember(shell, line, &words);

    shell_renew_deadline(shell);
    shell_builtin *builtin = shell_find_builtin(words.items[0]);
    enum exit_status status = EXIT_STATUS_DONE;
    command_running = true;
    if (!builtin)
        status = run_command(shell, &words);
    else if (!builtin(shell, &words, &error))
        status = command_report(&error, shell->invocation->json);
    command_running = false;
    fflush(stdout);
    return status;
}

static void complete(void *context, const char *before, word_list *candidates)
{
    completion_list(&((struct shell *)context)->debuggee, before, candidates);
}

static bool converse(struct shell *shell, struct error *error)
{
    struct prompt_owner owner = {shell, client_descriptor(shell->debuggee.client), catch_up,
                                 complete};
    shell->prompt = prompt_create(owner, error);
    if (!shell->prompt)
        return false;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    while (!shell->done && catch_up(shell)) {
        const char *line = NULL;
        enum prompt_result result = prompt_read(shell->prompt, &line);
        if (result == PROMPT_END)
            break;
        if (result == PROMPT_LINE)
            run_line(shell,
                     line[strspn(line, " \t\r\n")] || !shell->repeated ? line : shell->repeated);
    }
    if (!shell->done && client_closed(shell->debuggee.client))
        text_warn("the program has ended");
    prompt_destroy(TAKE(shell->prompt));
    return true;
}

static enum exit_status run_script_line(struct shell *shell, const char *line)
{
    catch_up(shell);
    return run_line(shell, line);
}

static bool run_script(struct shell *shell, enum exit_status *status, struct error *error)
{
    vector_each (option, &shell->invocation->options) {
        if (strcmp(option->name, "execute") == 0 && *status == EXIT_STATUS_DONE && !shell->done)
            *status = run_script_line(shell, option->value);
    }
    if (invocation_text(shell->invocation, "execute"))
        return true;
    SCOPED_FREE char *line = malloc(LINE_LIMIT);
    while (line && *status == EXIT_STATUS_DONE && !shell->done && fgets(line, LINE_LIMIT, stdin)) {
        if (!strchr(line, '\n') && !feof(stdin))
            return fail(error, ERROR_USAGE, "a line is not text of under %d bytes", LINE_LIMIT);
        *status = run_script_line(shell, line);
    }
    return line || fail_memory(error);
}

static bool run_shell(struct invocation *invocation, struct error *error)
{
    bool interactive = !invocation_text(invocation, "execute") && isatty(STDIN_FILENO);
    invocation->session->interactive = true;
    invocation->session->scripted = !interactive;
    invocation->session->force = invocation->force;
    struct shell shell = {.invocation = invocation};
    shell.debuggee.client = invocation_await_client(invocation, error);
    if (!shell.debuggee.client)
        return false;
    invocation->session->debuggee = &shell.debuggee;
    shell_renew_deadline(&shell);

    SCOPED_JSON json_object *stop = NULL;
    bool ran = debuggee_subscribe(&shell.debuggee, error) && shell_new_stop(&shell, &stop, error);
    if (stop && interactive)
        shell_show_stop(&shell, stop);
    else if (stop)
        note_stop(&shell, stop);
    else if (ran && interactive)
        text_print("The GPU is running. Ctrl-C pauses it, and 'help' lists the commands.\n");
    ran = ran &&
          (interactive ? converse(&shell, error) : run_script(&shell, &invocation->status, error));

    free(shell.repeated);
    debuggee_forget(&shell.debuggee);
    invocation->session->debuggee = NULL;
    return ran;
}

const struct command command_shell = {
    .name = "shell",
    .summary = "Debug interactively, with gdb's short names",
    .details =
        "Its breakpoints and stops end when it does. From a pipe or with -e, it stops at the\n"
        "first command that fails. --json, --timeout and --force apply to each command.",
    .options = (const struct command_option[]){{"execute", 'e', "COMMAND", "run this; repeatable"},
                                               COMMAND_FORCE_OPTION,
                                               {0}},
    .open_ended = true,
    .outside_shell = true,
    .run = run_shell,
};
