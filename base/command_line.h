/* A process's command line, as far as it may be shown: arguments often hold tokens and passwords.
 * Any thread. */
#pragma once

#include "base/buffer.h"

enum {
    COMMAND_LINE_LIMIT = 4096
};

/* Appends the program and its script or module, or with `keep_arguments` everything, up to the
 * limit. `words` is as in /proc/PID/cmdline: each ends with a NUL, perhaps except the last. */
void command_line_describe(const struct buffer *words, bool keep_arguments, struct buffer *out);
