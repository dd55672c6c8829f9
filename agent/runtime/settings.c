#include "agent/runtime/settings.h"

#include <string.h>

#include "agent/runtime/log.h"
#include "agent/runtime/worker.h"
#include "base/parse.h"
#include "base/scope.h"
#include "ipc/directory.h"

enum {
    MEBIBYTE = 1 << 20,
    DEFAULT_CONNECTIONS = 8,
    MOST_CONNECTIONS = 32,
};

struct settings settings;

/* The paths that the program was started with, as given and as resolved then. */
static struct {
    char *text;
    char *path;
} first_paths[VARIABLE_COUNT];
static char *first_directory_text;
static char socket_directory[PATH_MAX];

/* NULL when unset or blank. */
static const char *value_of(const char *name)
{
    const char *value = getenv(name);
    return value && !parse_is_word(value, "") ? value : NULL;
}

/* Logs a bad value, and gives the default for it. */
static struct variable_value read_value(enum variable_id id)
{
    struct error error;
    struct variable_value value = {0};
    const char *text = value_of(variable_table[id].name);
    if (text && first_paths[id].path && strcmp(text, first_paths[id].text) == 0)
        return (struct variable_value){.text = TAKE(first_paths[id].path)};
    if (text && variable_parse(id, text, &value, &error))
        return value;
    if (text && id == VARIABLE_ALLOW) {
        log_message("WARPSPY_ALLOW: %s; using inspect", error.message);
        return (struct variable_value){.number = ALLOW_INSPECT};
    }
    if (text)
        log_message("ignoring %s%s: %s", value.locations.count ? "part of " : "",
                    variable_table[id].name, error.message);
    if (variable_table[id].fallback)
        variable_parse(id, variable_table[id].fallback, &value, NULL);
    return value;
}

static int64_t read_number(enum variable_id id)
{
    SCOPED(variable_value_deinit) struct variable_value value = read_value(id);
    return value.number;
}

/* 0 when unset or bad. */
static int64_t peek_number(enum variable_id id)
{
    SCOPED(variable_value_deinit) struct variable_value value = {0};
    variable_parse(id, getenv(variable_table[id].name) ?: "", &value, NULL);
    return value.number;
}

static uint32_t read_connections(void)
{
    static const char name[] = "CUDA_DEVICE_MAX_CONNECTIONS";
    struct error error;
    uint64_t connections = 0;
    const char *text = value_of(name);
    if (text && !parse_unsigned(text, MOST_CONNECTIONS, &connections, &error))
        log_message("ignoring %s: %s", name, error.message);
    return connections ? (uint32_t)connections : DEFAULT_CONNECTIONS;
}

static void read_debugging(void)
{
    settings.dump_breakpoints = read_value(VARIABLE_BREAK_DUMP).locations;
    settings.breakpoints = read_value(VARIABLE_BREAK).locations;
    settings.wait = read_number(VARIABLE_WAIT);
    settings.catch_faults = read_number(VARIABLE_CATCH_FAULTS);
    if (settings.allow == ALLOW_INSPECT && (settings.breakpoints.count || settings.wait)) {
        log_message("ignoring WARPSPY_BREAK and WARPSPY_WAIT: with WARPSPY_ALLOW=inspect nobody "
                    "could continue the program");
        settings.breakpoints.count = 0;
        settings.wait = false;
    }
}

bool settings_say_disabled(void)
{
    return peek_number(VARIABLE_DISABLE);
}

int settings_signal(void)
{
    return (int)peek_number(VARIABLE_SIGNAL);
}

void settings_prepare(void)
{
    static const enum variable_id paths[] = {VARIABLE_LOG, VARIABLE_REPORT_DIR};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        SCOPED(variable_value_deinit) struct variable_value value = {0};
        const char *text = value_of(variable_table[paths[i]].name);
        first_paths[paths[i]].text = text ? strdup(text) : NULL;
        if (text && first_paths[paths[i]].text && variable_parse(paths[i], text, &value, NULL))
            first_paths[paths[i]].path = TAKE(value.text);
    }
    if (first_paths[VARIABLE_LOG].path)
        log_prepare(first_paths[VARIABLE_LOG].path);
    const char *directory = value_of(DIRECTORY_VARIABLE);
    if (directory && (first_directory_text = strdup(directory)))
        directory_read_setting(socket_directory);
}

void settings_read(void)
{
    SCOPED_FREE char *log = read_value(VARIABLE_LOG).text;
    log_to_file(log);
    settings.disabled = read_number(VARIABLE_DISABLE);
    if (settings.disabled)
        return;
    if (!first_directory_text ||
        strcmp(first_directory_text, value_of(DIRECTORY_VARIABLE) ?: "") != 0)
        directory_read_setting(socket_directory);
    settings.socket_directory = socket_directory;
    settings.allow = (enum allow)read_number(VARIABLE_ALLOW);
    settings.lease = read_number(VARIABLE_LEASE);
    settings.pacing = read_number(VARIABLE_PACING);
    settings.pacing_bound = read_number(VARIABLE_PACING_BOUND);
    settings.attach_limit = (uint64_t)read_number(VARIABLE_ATTACH_LIMIT);
    settings.locate_faults = read_number(VARIABLE_LOCATE_FAULTS);
    settings.connections = read_connections();
    const char *blocking = value_of("CUDA_LAUNCH_BLOCKING");
    settings.launch_blocking = blocking && !parse_is_word(blocking, "0");
    read_debugging();
    settings.watchdog = read_number(VARIABLE_WATCHDOG);
    settings.ignored = read_value(VARIABLE_WATCHDOG_IGNORE).locations;
    settings.signal = (int)read_number(VARIABLE_SIGNAL);
    settings.report_directory = read_value(VARIABLE_REPORT_DIR).text;
    settings.report_limit = (uint64_t)read_number(VARIABLE_REPORT_LIMIT) * MEBIBYTE;
    settings.on_report = read_value(VARIABLE_ON_REPORT).text;
    settings.keep_arguments = read_number(VARIABLE_KEEP_ARGUMENTS);
    settings.exact_times = read_number(VARIABLE_EXACT_TIMES);
    settings.launch_stacks = read_number(VARIABLE_LAUNCH_STACKS);
}
