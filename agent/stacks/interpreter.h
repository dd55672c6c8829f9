/* Keeps Python's threads from running bytecode: walking frames that change crashes the process.
 * One of the agent's threads at a time. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Has a thread of ours, `*helper`, take the interpreter's lock. A thread that keeps the lock for
 * half a second is in C code, which is as good. False when there is no such lock to take. */
bool interpreter_hold(pthread_t *helper);

/* After each hold, also one that failed. */
void interpreter_release(void);
