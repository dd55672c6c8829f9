#include "agent/runtime/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/scope.h"

THREAD_LOCAL bool inside_agent;

struct start {
    const char *name;
    void (*run)(void *);
    void *argument;
};

static void *begin(void *pointer)
{
    struct start start = *(struct start *)pointer;
    free(pointer);
    inside_agent = true;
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
    int status = pthread_create(&thread, NULL, begin, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status != 0) {
        free(start);
        errno = status;
        return fail_errno(error, ERROR_LIMIT, "cannot start a thread");
    }
    pthread_detach(thread);
    return true;
}

/* Every eventfd is on the same pseudo file system. */
static _Atomic dev_t wakeup_device;

static dev_t device_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_dev : 0;
}

/* A program that closes every descriptor may have opened a file of its own under that number. */
static bool is_wakeup(int descriptor)
{
    return device_of(descriptor) == wakeup_device;
}

bool wakeup_create(int *wakeup, struct error *error)
{
    int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (descriptor < 0)
        return fail_errno(error, ERROR_LIMIT, "cannot create an eventfd");
    wakeup_device = device_of(descriptor);
    *wakeup = descriptor;
    return true;
}

void wakeup_send(int wakeup)
{
    int saved = errno;
    if (is_wakeup(wakeup))
        eventfd_write(wakeup, 1);
    errno = saved;
}

bool wakeup_clear(int wakeup)
{
    eventfd_t rings = 0;
    if (!is_wakeup(wakeup))
        return false;
    eventfd_read(wakeup, &rings);
    return true;
}

void wakeup_wait(int wakeup, int64_t deadline)
{
    struct pollfd watch = {.fd = wakeup, .events = POLLIN};
    if (poll(&watch, 1, clock_poll_timeout(deadline)) <= 0)
        return;
    /* A program that closes every descriptor must not be left with a spinning thread. */
    if (watch.revents != POLLIN || !wakeup_clear(wakeup))
        clock_sleep(SECOND);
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
