/* Cleanup when a variable leaves its scope, and small macros that everything uses. Any thread. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Keeps a function that is seldom called out of the way of its callers' usual path. */
#define RARE __attribute__((cold, noinline))

/* The same for a branch. */
#define SELDOM(condition) __builtin_expect_with_probability(!!(condition), false, 0.999)

/* `function` receives the variable's address. */
#define SCOPED(function) __attribute__((cleanup(function), unused))
#define SCOPED_FREE SCOPED(scope_free)
#define SCOPED_CLOSE SCOPED(scope_close)

/* To the end of the scope, pthread_cancel waits. A cancelled thread runs none of these cleanups. */
#define UNCANCELLABLE SCOPED(scope_allow_cancel) int scope_cancel_ = scope_defer_cancel()

/* Holds `mutex` to the end of the scope. */
#define LOCKED(mutex) \
    UNCANCELLABLE;    \
    SCOPED(scope_unlock) pthread_mutex_t *scope_lock_ = scope_lock(mutex)

/* Moves a pointer out of a scoped variable. */
#define TAKE(pointer)                           \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

/* The same for a descriptor. */
static inline int scope_take_descriptor(int *descriptor)
{
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

static inline void scope_free(void *pointer)
{
    free(*(void **)pointer);
}

static inline void scope_close(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static inline int scope_defer_cancel(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void scope_allow_cancel(const int *state)
{
    pthread_setcancelstate(*state, NULL);
}

static inline pthread_mutex_t *scope_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void scope_unlock(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
