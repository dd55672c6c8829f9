/* The programs that a report runs: the CLI, and the user's command. Any of the agent's threads. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Once, at the start, while the working directory and the environment are the program's first. */
void programs_prepare(void);

/* The rest is as for spawn_and_wait. */
struct program_run {
    const char *report; /* becomes WARPSPY_REPORT; may be NULL */
    const struct buffer *input;
    int64_t patience;
    struct buffer *output;
};

/* Through /bin/sh, with the report's path as $1. */
int programs_run_command(const char *command, const struct program_run *run);

/* `warpspy WORD -- FILE`, where the file is the report, or else `-`. */
int programs_run_cli(const char *word, const struct program_run *run);
