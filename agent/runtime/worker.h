/* The agent's own threads. Any thread. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* For code that runs before a sanitizer's runtime is ready, or on a stack that it does not know. */
#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))

/* True in the agent's threads, and in the program's while they are inside a handler: calls made
 * then go straight to the driver. */
extern THREAD_LOCAL bool inside_agent;

/* Starts a detached thread that takes none of the job's signals. `name` must be a literal of at
 * most 15 characters. */
bool worker_start(const char *name, void (*run)(void *), void *argument, struct error *error);

/* pthread_cond_wait that may return early, and returns false once `deadline` has passed. */
bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);
