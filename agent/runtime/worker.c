#include "agent/runtime/worker.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/scope.h"

THREAD_LOCAL bool inside_agent;

enum {
    STACK_SIZE = 8 << 20 /* the default is the program's to choose */
};

struct start {
    const char *name;
    void (*run)(void *);
    void *argument;
};

/* A thread inherits its maker's, and fesetenv() would need libm. */
static void mask_floating_point_traps(void)
{
#ifdef __x86_64__
    const unsigned all_masked = 0x1f80;
    __builtin_ia32_ldmxcsr(all_masked);
#else
    __asm__ volatile("msr fpcr, xzr");
#endif
}

static void *begin(void *pointer)
{
    struct start start = *(struct start *)pointer;
    free(pointer);
    inside_agent = true;
    mask_floating_point_traps();
    pthread_setname_np(pthread_self(), start.name);
    start.run(start.argument);
    return NULL;
}

bool worker_start(const char *name, void (*run)(void *), void *argument, struct error *error)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return fail_memory(error);
    *start = (struct start){name, run, argument};

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int status = pthread_create(&thread, &attributes, begin, start);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status != 0) {
        free(start);
        errno = status;
        return fail_errno(error, ERROR_LIMIT, "cannot start a thread");
    }
    pthread_detach(thread);
    return true;
}

bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    int64_t left = deadline - clock_now();
    if (left <= 0)
        return false;
    /* In short spans, since a statically initialized condition counts in wall time. */
    struct timespec until = clock_timespec(clock_wall() + MINIMUM(left, SECOND));
    pthread_cond_timedwait(condition, mutex, &until);
    return true;
}
