#include "agent/runtime/settings.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "agent/runtime/log.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/scope.h"
#include "cubin/location.h"
#include "ipc/discovery.h"

#define DISABLE_VARIABLE "WARPSPY_DISABLE"

enum {
    MEBIBYTE = 1 << 20,
    DEFAULT_REPORT_MEBIBYTES = 256,
    DEFAULT_ATTACH_LIMIT = 4096,
    DEFAULT_CONNECTIONS = 8,
    MOST_CONNECTIONS = 32,
};

LAUNCH_DATA struct settings settings;

static const char *const allow_names[] = {"inspect", "control", "write"};

const char *allow_name(enum allow allow)
{
    return allow_names[allow];
}

/* NULL when unset or blank. */
static const char *value_of(const char *name)
{
    const char *value = getenv(name);
    return value && !parse_is_word(value, "") ? value : NULL;
}

static void reject(const char *name, const struct error *error)
{
    log_message("ignoring %s: %s", name, error->message);
}

static bool read_switch(const char *name, bool value)
{
    struct error error;
    const char *text = value_of(name);
    if (text && !parse_switch(text, &value, &error))
        reject(name, &error);
    return value;
}

static int64_t read_duration(const char *name, int64_t value)
{
    struct error error;
    const char *text = value_of(name);
    if (text && !parse_duration(text, &value, &error))
        reject(name, &error);
    return value;
}

static uint64_t read_number(const char *name, uint64_t maximum, uint64_t value)
{
    struct error error;
    const char *text = value_of(name);
    if (text && !parse_unsigned(text, maximum, &value, &error))
        reject(name, &error);
    return value;
}

/* A copy without surrounding spaces, since the program may change its environment. */
static char *read_text(const char *name)
{
    const char *text = value_of(name);
    if (!text)
        return NULL;
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return strndup(text, length);
}

static enum allow read_allow(void)
{
    const char *text = value_of("WARPSPY_ALLOW");
    if (!text)
        return ALLOW_CONTROL;
    for (size_t i = 0; i < COUNT_OF(allow_names); i++) {
        if (parse_is_word(text, allow_names[i]))
            return (enum allow)i;
    }
    log_message("WARPSPY_ALLOW is \"%s\", not inspect, control or write; using inspect", text);
    return ALLOW_INSPECT;
}

static int64_t read_watchdog(void)
{
    const char *text = value_of("WARPSPY_WATCHDOG");
    bool on = true;
    if (text && parse_switch(text, &on, NULL) && !on)
        return 0;
    return read_duration("WARPSPY_WATCHDOG", 0);
}

/* The length of the first item. A separator between brackets belongs to a C++ name. */
static size_t item_length(const char *text, const char *separators)
{
    size_t length = 0;
    for (int depth = 0; text[length]; length++) {
        char c = text[length];
        depth += (c == '<' || c == '(') - (c == '>' || c == ')');
        if (strchr(separators, c) && (c != ',' || depth <= 0))
            break;
    }
    return length;
}

static void read_locations(const char *name, const char *separators, location_list *list)
{
    for (const char *text = value_of(name); text && *text;) {
        size_t length = item_length(text, separators);
        SCOPED_FREE char *item = strndup(text, length);
        text += length + (text[length] != '\0');
        if (!item || parse_is_word(item, ""))
            continue;
        struct error error;
        struct location *location = location_create(item, &error);
        if (!location)
            reject(name, &error);
        else if (!vector_append(list, location))
            location_destroy(location);
    }
}

static int read_signal(void)
{
    struct error error;
    int number = 0;
    const char *text = value_of("WARPSPY_SIGNAL");
    if (text && !parse_signal(text, &number, &error))
        reject("WARPSPY_SIGNAL", &error);
    return number;
}

static void read_debugging(void)
{
    read_locations("WARPSPY_BREAK_DUMP", ";\n", &settings.dump_breakpoints);
    read_locations("WARPSPY_BREAK", ";\n", &settings.breakpoints);
    settings.wait = read_switch("WARPSPY_WAIT", false);
    settings.catch_faults = read_switch("WARPSPY_CATCH_FAULTS", false);
    if (settings.allow == ALLOW_INSPECT && (settings.breakpoints.count || settings.wait)) {
        log_message("ignoring WARPSPY_BREAK and WARPSPY_WAIT: with WARPSPY_ALLOW=inspect nobody "
                    "could continue the program");
        settings.breakpoints.count = 0;
        settings.wait = false;
    }
}

bool settings_say_disabled(void)
{
    const char *text = value_of(DISABLE_VARIABLE);
    bool disabled = false;
    return text && parse_switch(text, &disabled, NULL) && disabled;
}

int settings_signal(void)
{
    int number = 0;
    parse_signal(value_of("WARPSPY_SIGNAL") ?: "", &number, NULL);
    return number;
}

void settings_read(void)
{
    SCOPED_FREE char *log = read_text("WARPSPY_LOG");
    if (log)
        log_to_file(log);
    settings.disabled = read_switch(DISABLE_VARIABLE, false);
    if (settings.disabled)
        return;
    static char socket_directory[PATH_MAX];
    discovery_read_setting(socket_directory);
    settings.socket_directory = socket_directory;
    settings.allow = read_allow();
    settings.lease = read_duration("WARPSPY_LEASE", SECOND * 5 * 60);
    settings.pacing = read_switch("WARPSPY_PACING", true);
    settings.pacing_bound = read_duration("WARPSPY_PACING_BOUND", 60 * SECOND);
    settings.attach_limit = read_number("WARPSPY_ATTACH_LIMIT", UINT32_MAX, DEFAULT_ATTACH_LIMIT);
    uint64_t connections =
        read_number("CUDA_DEVICE_MAX_CONNECTIONS", MOST_CONNECTIONS, DEFAULT_CONNECTIONS);
    settings.connections = connections ? (uint32_t)connections : DEFAULT_CONNECTIONS;
    read_debugging();
    settings.watchdog = read_watchdog();
    read_locations("WARPSPY_WATCHDOG_IGNORE", ";,\n", &settings.ignored);
    settings.signal = read_signal();
    settings.report_directory = read_text("WARPSPY_REPORT_DIR");
    settings.report_limit =
        read_number("WARPSPY_REPORT_LIMIT", UINT32_MAX, DEFAULT_REPORT_MEBIBYTES) * MEBIBYTE;
    settings.on_report = read_text("WARPSPY_ON_REPORT");
    settings.exact_times = read_switch("WARPSPY_EXACT_TIMES", false);
    settings.launch_stacks = read_switch("WARPSPY_LAUNCH_STACKS", false);
}
