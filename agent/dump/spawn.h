/* Runs a program without the job noticing. Any of the agent's threads. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Appends the first 64 KiB of what it writes. Returns its exit status, 128 plus a signal's number,
 * or -1 when it could not be started or ended. After `patience` its process group is killed.
 * `input` may be NULL; with it, no file is written, so `ulimit -f` does not apply. */
int spawn_and_wait(char *const arguments[], char *const variables[], const struct buffer *input,
                   int64_t patience, struct buffer *output);
