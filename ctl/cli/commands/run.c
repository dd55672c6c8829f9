/* `run`: checks its options, turns them into the agent's variables, and becomes the program. */
#include <errno.h>
#include <string.h>

#include "ctl/cli/command.h"
#include "ctl/client/agents.h"
#include "ctl/render/output.h"
#include "ctl/render/text.h"
#include "ipc/directory.h"
#include "ipc/variables.h"

#define AS_OPTION(name, kind, fallback, option, value, help) {option, 0, value, help},

/* Repeats of a list are joined; otherwise the last one counts. */
static bool append_value(enum variable_id id, const char *text, struct buffer *setting,
                         struct error *error)
{
    enum variable_kind kind = variable_table[id].kind;
    if (kind == VARIABLE_KIND_ON || kind == VARIABLE_KIND_OFF)
        text = kind == VARIABLE_KIND_ON ? "on" : "off";
    SCOPED(variable_value_deinit) struct variable_value value = {0};
    if (!variable_parse(id, text, &value, error))
        return false;
    if (kind != VARIABLE_KIND_LOCATIONS && kind != VARIABLE_KIND_KERNELS)
        buffer_consume(setting, setting->size);
    /* A path is absolute now, for children that start in other directories; and they may not
     * inherit a descriptor. */
    char file[PATH_MAX];
    text = value.text ? value.text : text;
    if (kind == VARIABLE_KIND_LOG && output_descriptor(text) > STDERR_FILENO &&
        realpath(text, file))
        text = file;
    buffer_printf(setting, "%s%s", setting->size ? ";" : "", text);
    return true;
}

static bool set_variable(const char *name, const struct buffer *value, struct error *error)
{
    return (!value->failed && setenv(name, buffer_text(value), 1) == 0) || fail_memory(error);
}

static bool apply(const struct invocation *invocation, enum variable_id id, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer setting = {0};
    vector_each (option, &invocation->options) {
        if (strcmp(option->name, variable_table[id].option) == 0 &&
            !append_value(id, option->value, &setting, error))
            return fail_prefix(error, "--%s", option->name);
    }
    return !invocation_flag(invocation, variable_table[id].option) ||
           set_variable(variable_table[id].name, &setting, error);
}

/* Last, because what is there may need to come first, as a sanitizer's runtime does. */
static bool add_to_list(const char *name, const char *entry, struct error *error)
{
    const char *present = getenv(name);
    SCOPED(buffer_deinit) struct buffer value = {0};
    buffer_printf(&value, "%s%s%s", present ? present : "", present && *present ? ":" : "", entry);
    return set_variable(name, &value, error);
}

static bool preload(struct error *error)
{
    char library[PATH_MAX];
    const char *present = getenv("LD_PRELOAD");
    if (present && strstr(present, "libwarpspy.so"))
        return true;
    if (!agents_library(library, error))
        return false;
    if (!strpbrk(library, " :"))
        return add_to_list("LD_PRELOAD", library, error);
    if (strpbrk(library, ":;"))
        return fail(error, ERROR_FAILED,
                    "the loader cannot preload %s: move it to a path with no "
                    "colon or semicolon",
                    library);
    /* Spaces separate the entries of LD_PRELOAD, but not those of the search path. */
    char *name = strrchr(library, '/');
    *name++ = '\0';
    return add_to_list("LD_LIBRARY_PATH", library, error) && add_to_list("LD_PRELOAD", name, error);
}

/* Absolute, for children that start in other directories. */
static bool fix_socket_directory(struct error *error)
{
    char directory[PATH_MAX];
    directory_read_setting(directory);
    return !*directory || setenv(DIRECTORY_VARIABLE, directory, 1) == 0 || fail_memory(error);
}

static bool run_program(struct invocation *invocation, struct error *error)
{
    for (enum variable_id id = 0; id < VARIABLE_COUNT; id++) {
        if (variable_table[id].option && !apply(invocation, id, error))
            return false;
    }
    if (!fix_socket_directory(error) || !preload(error))
        return false;
    if (invocation_flag(invocation, "timeout"))
        text_warn("--timeout sets no limit on the program; --watchdog reports one that hangs");
    execvp(invocation->arguments[0], invocation->arguments);
    return fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot run %s",
                      invocation->arguments[0]);
}

const struct command command_run = {
    .name = "run",
    .arguments = "[--] PROGRAM [ARGUMENT]...",
    .summary = "Start a program with the agent",
    .details =
        "It sets LD_PRELOAD and WARPSPY_* variables and then becomes the program, so the pid,\n"
        "signals and exit status are the program's. Its children inherit the agent.",
    .options = (const struct command_option[]){VARIABLES_WITH_OPTIONS(AS_OPTION){0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .options_first = true,
    .without_agent = true,
    .outside_shell = true,
    .run = run_program,
};
