/* Python stacks from a job that has opted in (docs/watchdog.md). Any of the agent's threads. */
#pragma once

/* The text, from malloc, or NULL when the job has not opted in. Waits for no lock of the job's
 * without a bound. */
char *python_stacks(void);
