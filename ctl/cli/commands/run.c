/* `run`: checks its options, turns them into the agent's variables, and becomes the program. */
#include <errno.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/command.h"
#include "ctl/client/agents.h"
#include "cubin/location.h"

enum setting_kind {
    SETTING_TEXT,
    SETTING_LIST, /* of locations; repeats are joined with ';' */
    SETTING_PATH,
    SETTING_DURATION,
    SETTING_NUMBER,
    SETTING_ACCESS,
    SETTING_SIGNAL,
    SETTING_ON,
    SETTING_OFF,
};

/* Option, its value's name, variable, kind, help. */
// clang-format off
#define SETTINGS(ROW)                                                                              \
    ROW("break", "LOCATION", "BREAK", LIST, "stop there, from the first kernel on; repeatable")    \
    ROW("break-dump", "LOCATION", "BREAK_DUMP", LIST, "save a snapshot there and carry on")        \
    ROW("wait", NULL, "WAIT", ON, "hold the first kernel until 'continue'")                        \
    ROW("catch-faults", NULL, "CATCH_FAULTS", ON, "stay attached, and stop at a GPU exception")    \
    ROW("watchdog", "TIME", "WATCHDOG", DURATION, "report work that has not moved for this long")  \
    ROW("ignore", "PATTERN", "WATCHDOG_IGNORE", LIST, "a persistent kernel; repeatable")           \
    ROW("signal", "NAME", "SIGNAL", SIGNAL, "report on this signal, such as USR2")                 \
    ROW("report-dir", "DIR", "REPORT_DIR", PATH, "where reports go (default: by the socket)")      \
    ROW("report-limit", "MIB", "REPORT_LIMIT", NUMBER, "how much of them to keep (default 256)")   \
    ROW("on-report", "COMMAND", "ON_REPORT", TEXT, "run this after each report; the file is $1")   \
    ROW("launch-stacks", NULL, "LAUNCH_STACKS", ON, "record the call stack of each launch")        \
    ROW("exact-times", NULL, "EXACT_TIMES", ON, "read the clock for every launch")                 \
    ROW("allow", "LEVEL", "ALLOW", ACCESS, "inspect, control (default) or write")                  \
    ROW("lease", "TIME", "LEASE", DURATION, "how long a stop outlives a command (default 5m)")     \
    ROW("no-pacing", NULL, "PACING", OFF, "let threads fill the driver's queue")                   \
    ROW("pacing-bound", "TIME", "PACING_BOUND", DURATION, "the longest hold (default 60s)")        \
    ROW("log", "FILE", "LOG", PATH, "append the agent's messages here, not to standard error")
// clang-format on

#define AS_SETTING(option, value, variable, kind, help) \
    {option, "WARPSPY_" variable, SETTING_##kind},
#define AS_OPTION(option, value, variable, kind, help) {option, 0, value, help},

static const struct setting {
    const char *option;
    const char *variable;
    enum setting_kind kind;
} settings[] = {SETTINGS(AS_SETTING)};

static bool check_locations(const char *text, struct error *error)
{
    do {
        size_t length = strcspn(text, ";");
        SCOPED_FREE char *item = strndup(text, length);
        SCOPED_LOCATION struct location *location = location_create(item ? item : "", error);
        if (!location)
            return false;
        text += length + (text[length] != '\0');
    } while (*text);
    return true;
}

static bool check_value(enum setting_kind kind, const char *text, struct error *error)
{
    int64_t duration;
    uint64_t number;
    int signal;
    switch (kind) {
    case SETTING_ON:
    case SETTING_OFF:
        return true;
    case SETTING_DURATION:
        return parse_is_word(text, "off") || parse_duration(text, &duration, error);
    case SETTING_NUMBER:
        return parse_unsigned(text, UINT32_MAX, &number, error);
    case SETTING_SIGNAL:
        return parse_signal(text, &signal, error);
    case SETTING_LIST:
        return check_locations(text, error);
    case SETTING_ACCESS:
        return parse_is_word(text, "inspect") || parse_is_word(text, "control") ||
               parse_is_word(text, "write") ||
               fail(error, ERROR_USAGE, "'%.80s' is not inspect, control or write", text);
    default:
        return !parse_is_word(text, "") || fail(error, ERROR_USAGE, "the value is empty");
    }
}

static void append_value(enum setting_kind kind, const char *text, struct buffer *value)
{
    if (kind != SETTING_LIST)
        buffer_consume(value, value->size);
    if (kind == SETTING_ON || kind == SETTING_OFF)
        text = kind == SETTING_ON ? "on" : "off";
    /* The program may change its directory before the agent reads the path. */
    SCOPED_FREE char *directory = kind == SETTING_PATH && *text != '/' ? getcwd(NULL, 0) : NULL;
    if (directory)
        buffer_printf(value, "%s/%s", directory, text);
    else
        buffer_printf(value, "%s%s", value->size ? ";" : "", text);
}

static bool set_variable(const char *name, const struct buffer *value, struct error *error)
{
    return (!value->failed && setenv(name, buffer_text(value), 1) == 0) || fail_memory(error);
}

static bool apply(const struct invocation *invocation, const struct setting *setting,
                  struct error *error)
{
    SCOPED(buffer_deinit) struct buffer value = {0};
    vector_each (option, &invocation->options) {
        if (strcmp(option->name, setting->option) != 0)
            continue;
        if (!check_value(setting->kind, option->value, error))
            return fail_prefix(error, "--%s", option->name);
        append_value(setting->kind, option->value, &value);
    }
    return !invocation_flag(invocation, setting->option) ||
           set_variable(setting->variable, &value, error);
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

static bool run_program(struct invocation *invocation, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (!apply(invocation, &settings[i], error))
            return false;
    }
    if (!preload(error))
        return false;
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
    .options = (const struct command_option[]){SETTINGS(AS_OPTION){0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .options_first = true,
    .outside_shell = true,
    .run = run_program,
};
