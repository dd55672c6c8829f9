/* WARPSPY_SIGNAL, which asks for a report (docs/watchdog.md). A scheduler sends it to every process
 * of a job, so it must be harmless in those that never use CUDA. The agent's handler stands in for
 * the default action, and the program is told that the default is in place: it then installs or
 * restores its own as it would without the agent. Any thread. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* When the agent is loaded: makes the signal harmless, unless the program handles or ignores it.
 * Does nothing for 0. */
void signal_guard(int number);

/* Once, at the start: from now on the signal sends `wakeup`. */
void signal_listen(int wakeup);

/* Whether the signal has come since the last call. The watchdog's thread. */
bool signal_take(void);

/* For the hooks of the C library, and safe in a signal handler: the action to install when the
 * program asks for `handler`, or NULL to do as it asks; and what to tell it was installed. */
const struct sigaction *signal_substitute(int number, sighandler_t handler);
sighandler_t signal_conceal(sighandler_t installed);
