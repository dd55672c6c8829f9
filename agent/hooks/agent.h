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
