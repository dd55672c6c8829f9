/* How the agent's threads are woken. A wakeup is a small number that names a futex, not a
 * descriptor, so the program cannot close it. Any thread may send one; one thread waits for it. */
#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* There can be 16, and they last as long as the process. */
bool wakeup_create(int *wakeup, struct error *error);

/* Safe in a signal handler, and keeps errno. Does nothing for -1. */
void wakeup_send(int wakeup);

/* Waits for one until `deadline`, and clears it. */
void wakeup_wait(int wakeup, int64_t deadline);

/* The same, but it also ends as poll() would. The first of the `count` watches is left to this
 * function. It needs a pair of sockets, and a wakeup is late if the program closes them meanwhile:
 * so `deadline` should not be far off. */
void wakeup_poll(int wakeup, struct pollfd *watches, size_t count, int64_t deadline);

/* In a forked child: closes its copies of those sockets. */
void wakeup_disown(void);
