#include "ctl/cli/execute.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/help.h"
#include "ctl/cli/shell/words.h"
#include "ctl/render/text.h"

enum {
    OPTION_LIMIT = 48,
    FIRST_LONG_CODE = 256, /* getopt's code for an option with no letter is this plus its index */
};

/* A command's options and the common ones, as getopt_long() wants them. */
struct grammar {
    struct option options[OPTION_LIMIT + 1];
    char letters[2 * OPTION_LIMIT + sizeof "+:"];
    int count;
};

static void grammar_add(struct grammar *grammar, const struct command_option *options)
{
    for (; options && options->name && grammar->count < OPTION_LIMIT; options++) {
        grammar->options[grammar->count] = (struct option){
            .name = options->name,
            .has_arg = options->value ? required_argument : no_argument,
            .val = options->letter ? options->letter : FIRST_LONG_CODE + grammar->count,
        };
        grammar->count++;
        char *end = strchr(grammar->letters, '\0');
        end[0] = options->letter;
        end[1] = options->letter && options->value ? ':' : '\0';
    }
}

static const char *grammar_name(const struct grammar *grammar, int code)
{
    for (int i = 0; i < grammar->count; i++) {
        if (grammar->options[i].val == code)
            return grammar->options[i].name;
    }
    return NULL;
}

static bool reject_option(const struct grammar *grammar, int code, const char *word,
                          struct error *error)
{
    const char *name = grammar_name(grammar, optopt);
    if (name)
        return fail(error, ERROR_USAGE, "--%s %s value", name,
                    code == ':' ? "needs a" : "takes no");
    if (isdigit(optopt) || optopt == '.')
        return fail(error, ERROR_USAGE, "put -- before a value that starts with a minus sign");
    SCOPED(buffer_deinit) struct buffer known = {0};
    for (int i = 0; i < grammar->count; i++)
        buffer_printf(&known, " --%s", grammar->options[i].name);
    return fail(error, ERROR_USAGE, "unknown option '%.80s'; there are%s",
                optopt ? text_format("-%c", optopt).text : word, buffer_text(&known));
}

/* "-" and negative numbers are values. */
static bool looks_like_option(const char *word)
{
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* Reads on after a mistake, so that a later --json or --help still counts. */
static bool parse_options(struct invocation *invocation, int count, char **words,
                          struct error *error)
{
    struct grammar grammar = {0};
    snprintf(grammar.letters, sizeof grammar.letters,
             "%s:", invocation->command->options_first ? "+" : "");
    grammar_add(&grammar, invocation->command->options);
    grammar_add(&grammar, command_common_options);

    bool valid = true;
    optind = 0;
    for (int code;
         (code = getopt_long(count, words, grammar.letters, grammar.options, NULL)) >= 0;) {
        struct invocation_option option = {grammar_name(&grammar, code), optarg ? optarg : ""};
        if (!option.name) {
            valid = valid && reject_option(&grammar, code, words[optind - 1], error);
        } else if (option.value == words[optind - 1] && looks_like_option(option.value)) {
            valid =
                valid && fail(error, ERROR_USAGE, "--%s needs a value, and '%.80s' is an option",
                              option.name, optarg);
            optind--;
        } else if (!vector_append(&invocation->options, option)) {
            valid = fail_memory(error);
        }
    }
    invocation->arguments = words + optind;
    invocation->argument_count = count - optind;
    invocation->json = invocation_flag(invocation, "json");
    return valid;
}

static bool prepare(struct invocation *invocation, struct error *error)
{
    const struct command *command = invocation->command;
    if (invocation->argument_count < command->minimum_arguments)
        return fail(error, ERROR_USAGE, "%s needs %s", command->name, command->arguments);
    if (invocation->argument_count > command->maximum_arguments) {
        const char *extra = invocation->arguments[command->maximum_arguments];
        uint64_t pid;
        bool forgot = !command->arguments && parse_unsigned(extra, INT32_MAX, &pid, NULL);
        return fail(error, ERROR_USAGE, "unexpected argument '%.80s'%s", extra,
                    forgot ? ": a pid goes after -p" : "");
    }
    if (command->outside_shell && invocation->session->interactive)
        return fail(error, ERROR_USAGE, "%s cannot be used inside the shell", command->name);
    invocation->target = invocation_text(invocation, "pid");
    invocation->force = invocation->session->force || invocation_flag(invocation, "force");
    invocation->timeout = command->open_ended ? NEVER : COMMAND_DEFAULT_TIMEOUT;
    if (!invocation_duration(invocation, "timeout", &invocation->timeout, error))
        return false;
    invocation->deadline = invocation->timeout == NEVER ? NEVER : clock_now() + invocation->timeout;
    return true;
}

/* Common options may come before the command's name: this moves the name to the front. */
static void lead_with_name(int count, char **words)
{
    for (int i = 0; i < count; i++) {
        char *word = words[i];
        if (word[0] != '-') {
            memmove(words + 1, words, (size_t)i * sizeof *words);
            words[0] = word;
            return;
        }
        i += words_is_one_of(word, "-p --pid --timeout");
    }
}

static bool reject_name(const char *name, struct error *error)
{
    if (name[0] == '-')
        return fail(error, ERROR_USAGE, "no command given: see 'warpspy --help'");
    const struct command *nearest = help_suggest(name);
    if (nearest)
        return fail(error, ERROR_USAGE, "no command '%.80s': did you mean '%s'?", name,
                    nearest->name);
    return fail(error, ERROR_USAGE, "no command '%.80s': see 'warpspy --help'", name);
}

static void print_version(json_object *result)
{
    text_print("warpspy %s\n", json_text(result, "version", ""));
}

/* Help, the version, or a name that means nothing. */
static bool run_without_command(struct invocation *invocation, int count, char **words,
                                struct error *error)
{
    for (int i = 0; i < count; i++)
        invocation->json |= strcmp(words[i], "--json") == 0;
    if (count && words_is_one_of(words[0], "version --version -V")) {
        SCOPED_JSON json_object *result = json_object_new_object();
        json_set_text(result, "version", WARPSPY_VERSION);
        invocation_print(invocation, result, print_version);
        return true;
    }
    if (count && !words_is_one_of(words[0], "help --help -h"))
        return reject_name(words[0], error);
    if (count < 2 || words[1][0] == '-') {
        help_overview();
        invocation->status = count ? EXIT_STATUS_DONE : EXIT_STATUS_USAGE;
        return true;
    }
    const struct command *topic = command_find(words[1]);
    if (topic)
        help_command(topic);
    return topic || reject_name(words[1], error);
}

static bool run(struct invocation *invocation, int count, char **words, struct error *error)
{
    lead_with_name(count, words);
    const struct command *command = count ? command_find(words[0]) : NULL;
    if (!command)
        return run_without_command(invocation, count, words, error);
    invocation->command = command;
    bool parsed = parse_options(invocation, count, words, error);
    if (invocation_flag(invocation, "help")) {
        help_command(command);
        return true;
    }
    if (!parsed || !prepare(invocation, error))
        return fail(error, error->code, "%s (see 'warpspy %s --help')", error->message,
                    command->name);
    /* A refusal comes before a command has changed or printed anything, so it can run again. */
    while (!(command->run
                 ? command->run(invocation, error)
                 : invocation_show(invocation, command->name, NULL, command->print, error))) {
        if (!invocation_offer_force(invocation, error))
            return false;
    }
    return true;
}

enum exit_status command_report(const struct error *error, bool json)
{
    static const char *const kinds[] = {
        [ERROR_NONE] = "failed",
        [ERROR_FAILED] = "failed",
        [ERROR_USAGE] = "usage",
        [ERROR_NO_AGENT] = "no-agent",
        [ERROR_TIMEOUT] = "timeout",
        [ERROR_DENIED] = "denied",
        [ERROR_STATE] = "state",
        [ERROR_NOT_FOUND] = "not-found",
        [ERROR_UNAVAILABLE] = "unavailable",
        [ERROR_CORRUPT] = "corrupt",
        [ERROR_LIMIT] = "limit",
        [ERROR_DRIVER] = "driver",
        [ERROR_UNSAFE] = "unsafe",
    };
    if (json) {
        SCOPED_JSON json_object *result = json_object_new_object();
        json_object *failure = json_set(result, "error", json_object_new_object());
        json_set_integer(failure, "code", error->code);
        json_set_text(failure, "kind",
                      error->code < COUNT_OF(kinds) ? kinds[error->code] : "failed");
        json_set_text(failure, "message", error->message);
        text_print_json(result, false);
    }
    /* Someone who redirected the JSON still wants to see that it failed. */
    if (!json || (isatty(STDERR_FILENO) && !isatty(STDOUT_FILENO)))
        text_warn("%s", error->message);
    switch (error->code) {
    case ERROR_USAGE:
        return EXIT_STATUS_USAGE;
    case ERROR_NO_AGENT:
        return EXIT_STATUS_NO_AGENT;
    case ERROR_TIMEOUT:
        return EXIT_STATUS_TIMEOUT;
    default:
        return EXIT_STATUS_FAILED;
    }
}

enum exit_status command_execute(struct session *session, int count, char **words)
{
    struct invocation invocation = {.session = session};
    struct error error = {.code = ERROR_FAILED, .message = "failed"};
    bool succeeded = run(&invocation, count, words, &error);
    vector_deinit(&invocation.options);
    if (session->client)
        client_set_force(session->client, session->force);
    enum exit_status status =
        succeeded ? invocation.status : command_report(&error, invocation.json);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    error_set_errno(&error, ERROR_FAILED, "cannot write to standard output");
    clearerr(stdout);
    return command_report(&error, false);
}
