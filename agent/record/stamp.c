#include "agent/record/stamp.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "agent/record/tick.h"
#include "agent/runtime/worker.h"
#include "base/scope.h"

#define PRICE MILLISECOND
#define SAVINGS_LIMIT (64 * PRICE)

#if defined(__x86_64__)
#define KERNEL_CLOCK "__vdso_clock_gettime", "LINUX_2.6"
#else
#define KERNEL_CLOCK "__kernel_clock_gettime", "LINUX_2.6.39"
#endif

enum {
    BILL_LIMIT = 16 /* launches: more than the longest tick pays for, and less than a pause */
};

typedef int clock_function(clockid_t clock, struct timespec *time);

/* The kernel's own function, since the way through libc touches two more pages. NULL where no
 * reading is kept. */
LAUNCH_DATA static clock_function *read_clock;

static const struct timespec no_tick;
ROUTINE_DATA static const volatile struct timespec *kernel_tick = &no_tick;

/* A reading from `shared_tick` or later. The clock's code is cold after a tick of other work, so
 * only one thread pays for it. */
ROUTINE_DATA static _Atomic int64_t shared_time;
ROUTINE_DATA static _Atomic uint64_t shared_tick;

/* Never 0. */
static uint64_t name_tick(const volatile struct timespec *tick)
{
    return ((uint64_t)tick->tv_sec << 32) + (uint64_t)tick->tv_nsec + 1;
}

void stamp_prepare(void)
{
    void *kernel = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    clock_function *read = kernel ? (clock_function *)dlvsym(kernel, KERNEL_CLOCK) : NULL;
    const volatile struct timespec *tick = read ? tick_find() : NULL;
    if (!tick)
        return;
    read_clock = read;
    kernel_tick = tick;
}

bool stamp_holds(const struct stamp *stamp)
{
    return !SELDOM(stamp->tick != name_tick(kernel_tick));
}

static void share(uint64_t tick, int64_t now)
{
    int64_t older = shared_time;
    if (shared_tick != tick && older < now &&
        atomic_compare_exchange_strong(&shared_time, &older, now))
        atomic_store_explicit(&shared_tick, tick, memory_order_release);
}

/* The tick is asked for, so that no reading holds if `kernel_tick` has stopped. It comes first, so
 * that the reading is no older than it. */
static int64_t take_reading(struct stamp *stamp)
{
    struct timespec time;
    read_clock(TICK_CLOCK, &time);
    stamp->tick = name_tick(&time);
    read_clock(CLOCK_MONOTONIC, &time);
    int64_t now = clock_nanoseconds(time);
    share(stamp->tick, now);
    return now;
}

static bool borrow_reading(struct stamp *stamp)
{
    uint64_t tick = name_tick(kernel_tick);
    if (!stamp->tick || tick != shared_tick)
        return false;
    stamp->tick = tick;
    return true;
}

LAUNCH_CODE __attribute__((noinline, flatten)) int64_t stamp_renew(struct stamp *stamp,
                                                                   uint64_t launches)
{
    if (SELDOM(!read_clock))
        return clock_now();
    int64_t now = borrow_reading(stamp) ? shared_time : take_reading(stamp);
    int64_t owed = (int64_t)MINIMUM(MAXIMUM(launches - stamp->launches, 1), BILL_LIMIT) * PRICE;
    stamp->launches = launches;
    stamp->paid_until =
        MINIMUM(MAXIMUM(stamp->paid_until + owed, now - SAVINGS_LIMIT), now + PRICE);
    if (stamp->paid_until <= now)
        stamp->tick = 0;
    return now;
}
