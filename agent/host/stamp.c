#include "agent/host/stamp.h"

#include <dlfcn.h>

#include "agent/worker.h"
#include "base/scope.h"

#define PRICE MILLISECOND
#define SAVINGS_LIMIT (64 * PRICE)

#if defined(__x86_64__)
#define KERNEL_CLOCK "__vdso_clock_gettime", "LINUX_2.6"
#else
#define KERNEL_CLOCK "__kernel_clock_gettime", "LINUX_2.6.39"
#endif

enum {
    TRIES = 4,
    BILL_LIMIT = 16, /* launches: more than the longest tick pays for, and less than a pause */
};

typedef int clock_function(clockid_t clock, struct timespec *time);

/* The kernel's own function, since the way through libc touches two more pages. NULL where the
 * coarse clock is no cheaper than the fine one. */
LAUNCH_DATA static clock_function *read_clock;

static bool is_current(clock_function *read, const struct timespec *tick)
{
    struct timespec now;
    read(CLOCK_MONOTONIC_COARSE, &now);
    return !((now.tv_sec ^ tick->tv_sec) | (now.tv_nsec ^ tick->tv_nsec));
}

/* A sandbox may answer with the fine clock. */
static bool is_coarse(clock_function *read)
{
    for (int i = 0; i < TRIES; i++) {
        struct timespec tick;
        if (read(CLOCK_MONOTONIC_COARSE, &tick) == 0 && is_current(read, &tick))
            return true;
    }
    return false;
}

void stamp_prepare(void)
{
    void *kernel = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    clock_function *read = kernel ? (clock_function *)dlvsym(kernel, KERNEL_CLOCK) : NULL;
    if (read && is_coarse(read))
        read_clock = read;
}

bool stamp_holds(const struct stamp *stamp)
{
    return !SELDOM(!stamp->tick.tv_sec) && !SELDOM(!is_current(read_clock, &stamp->tick));
}

LAUNCH_CODE __attribute__((noinline)) int64_t stamp_renew(struct stamp *stamp, uint64_t launches)
{
    if (!read_clock)
        return clock_now();
    /* In this order, so that the reading is no older than the tick. */
    read_clock(CLOCK_MONOTONIC_COARSE, &stamp->tick);
    int64_t now = clock_now();
    int64_t owed = (int64_t)MINIMUM(MAXIMUM(launches - stamp->launches, 1), BILL_LIMIT) * PRICE;
    stamp->launches = launches;
    stamp->paid_until =
        MINIMUM(MAXIMUM(stamp->paid_until + owed, now - SAVINGS_LIMIT), now + PRICE);
    if (stamp->paid_until <= now)
        stamp->tick.tv_sec = 0;
    return now;
}
