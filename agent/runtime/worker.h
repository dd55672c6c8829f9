/* The agent's own threads. Any thread. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* A hook finds the caches and the branch predictor full of the program's and the driver's code, so
 * it pays for each page, line and jump. This makes a function a straight run, beside the others. */
#define BUSY_PATH __attribute__((flatten, noinline, hot))

/* For the variables that launches read, so that they share a page; and the same for their code. */
#define LAUNCH_DATA __attribute__((section(".data.launch")))
#define LAUNCH_CODE __attribute__((section(".text.launch"), aligned(CACHE_LINE)))

/* For the few that every routine call reads, so that they share a cache line. */
#define ROUTINE_DATA __attribute__((section(".data.routine")))

enum {
    CACHE_LINE = 64
};

/* For code that runs before a sanitizer's runtime is ready, or on a stack that it does not know. */
#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))

/* True in the agent's threads, and in the program's while they are inside a handler: calls made
 * then go straight to the driver. thread_is_inside_agent() also covers routine calls. */
extern THREAD_LOCAL bool inside_agent;

/* Starts a detached thread that takes none of the job's signals. `name` must be a literal of at
 * most 15 characters. */
bool worker_start(const char *name, void (*run)(void *), void *argument, struct error *error);

/* pthread_cond_wait that may return early, and returns false once `deadline` has passed. */
bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);
