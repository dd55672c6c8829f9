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
static _Atomic dev_t bell_device;

static dev_t device_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? status.st_dev : 0;
}

/* A program that closes every descriptor may have opened a file of its own under that number. */
static bool is_bell(int descriptor)
{
    return device_of(descriptor) == bell_device;
}

bool bell_create(int *bell, struct error *error)
{
    int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (descriptor < 0)
        return fail_errno(error, ERROR_LIMIT, "cannot create an eventfd");
    bell_device = device_of(descriptor);
    *bell = descriptor;
    return true;
}

void bell_ring(int bell)
{
    int saved = errno;
    if (is_bell(bell))
        eventfd_write(bell, 1);
    errno = saved;
}

bool bell_silence(int bell)
{
    eventfd_t rings = 0;
    if (!is_bell(bell))
        return false;
    eventfd_read(bell, &rings);
    return true;
}

void bell_wait(int bell, int64_t deadline)
{
    struct pollfd watch = {.fd = bell, .events = POLLIN};
    if (poll(&watch, 1, clock_poll_timeout(deadline)) <= 0)
        return;
    /* A program that closes every descriptor must not be left with a spinning thread. */
    if (watch.revents != POLLIN || !bell_silence(bell))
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
