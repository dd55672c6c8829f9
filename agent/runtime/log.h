/* The agent's messages: one line each, to standard error or WARPSPY_LOG, and to subscribers. A log
 * that is full or closed loses the line rather than block or kill the job. Any thread. */
#pragma once

void log_to_file(const char *path);

/* Control characters are replaced, so the target's text may be passed as it is. */
void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
