/* The WARPSPY_* variables, through which `run` gives the agent its settings
 * (docs/configuration.md). Both use this table and this parser. Any thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

enum variable_kind {
    VARIABLE_KIND_ON,     /* a switch that its option turns on */
    VARIABLE_KIND_OFF,    /* one that its option turns off */
    VARIABLE_KIND_NUMBER, /* of 32 bits */
    VARIABLE_KIND_SIZE,   /* in MiB */
    VARIABLE_KIND_DURATION,
    VARIABLE_KIND_PERIOD, /* a duration; "off" is 0 */
    VARIABLE_KIND_BOUND,  /* a duration; "off" is NEVER */
    VARIABLE_KIND_ALLOW,
    VARIABLE_KIND_SIGNAL,
    VARIABLE_KIND_TEXT,
    VARIABLE_KIND_PATH,
    VARIABLE_KIND_LOG,       /* a path; standard error has no text */
    VARIABLE_KIND_LOCATIONS, /* separated by ';' */
    VARIABLE_KIND_KERNELS,   /* by ',' too */
};

/* Name after WARPSPY_, kind, default; then the option of `run`, its value's name, and its help. */
// clang-format off
#define VARIABLES_WITH_OPTIONS(ROW)                                                                \
    ROW(BREAK, LOCATIONS, NULL, "break", "LOCATION",                                               \
        "stop there, from the first kernel on; repeatable")                                        \
    ROW(BREAK_DUMP, LOCATIONS, NULL, "break-dump", "LOCATION",                                     \
        "save a snapshot there and carry on")                                                      \
    ROW(WAIT, ON, "off", "wait", NULL, "hold the first kernel until 'continue'")                   \
    ROW(CATCH_FAULTS, ON, "off", "catch-faults", NULL,                                             \
        "stay attached to stop at a GPU exception; the job runs several times slower")             \
    ROW(LOCATE_FAULTS, ON, "off", "locate-faults", NULL,                                           \
        "name the launch that faults; each launch takes a little longer")                          \
    ROW(WATCHDOG, PERIOD, "off", "watchdog", "TIME",                                               \
        "report work that has not moved for this long")                                            \
    ROW(WATCHDOG_IGNORE, KERNELS, NULL, "ignore", "PATTERN", "a persistent kernel; repeatable")    \
    ROW(SIGNAL, SIGNAL, NULL, "signal", "NAME", "report on this signal, such as USR2")             \
    ROW(REPORT_DIR, PATH, NULL, "report-dir", "DIR", "where reports go (default: by the socket)")  \
    ROW(REPORT_LIMIT, SIZE, "256", "report-limit", "SIZE",                                         \
        "how much of them to keep (default 256M)")                                                 \
    ROW(ON_REPORT, TEXT, NULL, "on-report", "COMMAND",                                             \
        "run this after each report; the file is $1")                                              \
    ROW(KEEP_ARGUMENTS, ON, "off", "keep-arguments", NULL,                                         \
        "show the whole command line, secrets and all")                                            \
    ROW(LAUNCH_STACKS, ON, "off", "launch-stacks", NULL, "record the call stack of each launch")   \
    ROW(EXACT_TIMES, ON, "off", "exact-times", NULL, "read the clock for every launch")            \
    ROW(ALLOW, ALLOW, "control", "allow", "LEVEL", "inspect, control (default) or write")          \
    ROW(LEASE, DURATION, "5m", "lease", "TIME",                                                    \
        "how long a stop outlives a command (default 5m)")                                         \
    ROW(PACING, OFF, "on", "no-pacing", NULL, "let threads fill the driver's queue")               \
    ROW(PACING_BOUND, BOUND, "off", "pacing-bound", "TIME",                                        \
        "let a held call through after this long")                                                 \
    ROW(LOG, LOG, NULL, "log", "FILE", "append the agent's messages here, not to standard error")

#define VARIABLES(ROW)                                                                             \
    VARIABLES_WITH_OPTIONS(ROW)                                                                    \
    ROW(DISABLE, ON, "off", NULL, NULL, NULL)                                                      \
    ROW(ATTACH_LIMIT, NUMBER, "4096", NULL, NULL, NULL)
// clang-format on

#define VARIABLE_ID(name, ...) VARIABLE_##name,
enum variable_id {
    VARIABLES(VARIABLE_ID) VARIABLE_COUNT
};

struct variable {
    const char *name;
    enum variable_kind kind;
    const char *fallback; /* NULL for none */
    const char *option;   /* likewise */
};

extern const struct variable variable_table[VARIABLE_COUNT];

/* Each includes the ones before it. */
enum allow {
    ALLOW_INSPECT,
    ALLOW_CONTROL,
    ALLOW_WRITE,
};

const char *allow_name(enum allow allow);

struct location;
typedef VECTOR(struct location *) location_list;

/* The kind says which member is used. */
struct variable_value {
    int64_t number;
    char *text; /* without surrounding spaces */
    location_list locations;
};

/* Fills a zeroed value. A relative path is made absolute. After a failure, a list still has its
 * good items. */
bool variable_parse(enum variable_id id, const char *text, struct variable_value *value,
                    struct error *error);
void variable_value_deinit(struct variable_value *value);
