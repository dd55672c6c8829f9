/* Where the agent saves files, how it names them, and how many stay. Any thread. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* WARPSPY_REPORT_DIR, or else the socket's directory. It is made if it is not there. */
bool folder_find(char directory[PATH_MAX], struct error *error);

/* Appends "DIRECTORY/warpspy-HOST-PID[-rankN]-TIME", for a wall time. */
void folder_name_file(const char *directory, int64_t time, struct buffer *path);

/* Keeps reports and dead processes' records within WARPSPY_REPORT_LIMIT. `new_report` names one
 * that stays whatever its size; with NULL, all reports stay. */
void folder_remove_oldest(const char *directory, const char *new_report);
