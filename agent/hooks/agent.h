/* The agent's own life: inert until cuInit, and again in a forked child. Any thread. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool agent_active;

static inline bool agent_is_active(void)
{
    return atomic_load_explicit(&agent_active, memory_order_acquire);
}

/* Before each cuInit. The first call reads the settings. */
bool agent_is_wanted(void);

/* After each successful cuInit, if it is. The first call does the work, and the others wait for it.
 */
void agent_start(void);

/* For a thread that has found the driver shut down. But for the agent's own last steps, the process
 * might have ended before that, so it waits those out, for at most 0.1 s in all. */
void agent_await_exit(void);
