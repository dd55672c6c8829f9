/* Spares a routine call (agent/hooks/routine.h) from asking each part of the agent for leave. A
 * thread asks once, and the answers hold for the rest of the era. Any thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

extern _Atomic uint64_t era; /* never 0 */

/* After a change that could turn a yes in routine_resume into a no. */
static inline void era_end(void)
{
    era++;
}
