/* What the kernel says that a thread of this process is doing. It takes no signal, and the thread
 * does not notice. Any thread. */
#pragma once

#include "agent/stacks/procfs.h"

/* Appends the id of every thread, the agent's own included. */
void task_list(task_ids *ids);
struct task task_read(uint32_t id);

/* From malloc, or NULL. */
char *task_name(uint32_t id);

bool task_is_the_agents(uint32_t id);

/* How often it has blocked so far; 0 when that cannot be read. */
uint64_t task_times_blocked(uint32_t id);

/* Whether it waits on a futex with no timeout, which only a thread of this process can end. */
bool task_is_parked(const struct task *task);

/* For a sleep, or a wait on a futex that has a timeout: the longest that it can still last. NEVER
 * for anything else. */
int64_t task_time_to_wake(const struct task *task);

/* For a message: "sleeps", "is running", ... */
const char *task_activity(const struct task *task);
