/* The WARPSPY_* variables (docs/configuration.md). Written once, before any other thread reads
 * them, and never freed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ipc/variables.h"

struct settings {
    bool disabled;
    const char *socket_directory; /* for directory_make */
    enum allow allow;
    int64_t lease;
    bool pacing;
    int64_t pacing_bound; /* NEVER: none */
    uint64_t attach_limit;
    uint32_t connections; /* the driver's hardware queues for each context */
    location_list breakpoints;
    location_list dump_breakpoints;
    bool wait;
    bool catch_faults;
    bool locate_faults;
    int64_t watchdog; /* 0: off */
    location_list ignored;
    int signal;                   /* 0: none */
    const char *report_directory; /* absolute; NULL: the socket's */
    uint64_t report_limit;        /* bytes */
    const char *on_report;
    bool keep_arguments;
    bool launch_stacks;
    bool exact_times;
    bool launch_blocking; /* CUDA_LAUNCH_BLOCKING */
};

extern struct settings settings;

/* When the agent is loaded: notes the directory that relative paths were meant from. */
void settings_prepare(void);

/* Logs each bad value. */
void settings_read(void);

/* What `disabled` would be; also before cuInit. */
bool settings_say_disabled(void);

/* Likewise for `signal`. */
int settings_signal(void);
