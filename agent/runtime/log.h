/* The agent's messages: one line each, to standard error or WARPSPY_LOG, and to subscribers. A log
 * that is full or closed loses the line rather than block or kill the job, or write to another of
 * its files. Any thread. */
#pragma once

/* What is open as descriptor 2 now is standard error, and not a file that merely got the number.
 * Safe in a signal handler. */
void log_note_standard_error(void);

/* Before the program replaces descriptor 2, which it may put back later. Safe there too. */
void log_note_replacement(void);

/* When the agent is loaded. A path such as /dev/fd/3 means what the program inherited, which is
 * borrowed and never opened: a pipe must end when the program closes it. */
void log_prepare(const char *path);

/* Once, before any other thread logs. NULL is standard error. */
void log_to_file(const char *path);

/* Control characters are replaced, so the target's text may be passed as it is. Keeps errno. */
void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* In a forked child: closes its copy of the file. */
void log_disown(void);
