/* Time in nanoseconds. Any thread. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t clock_nanoseconds(struct timespec time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return clock_nanoseconds(now);
}

/* For deadlines and intervals. */
static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Since the Unix epoch. */
static inline int64_t clock_wall(void)
{
    return clock_read(CLOCK_REALTIME);
}

/* The wall time at which clock_now() read `instant`. */
int64_t clock_to_wall(int64_t instant);

struct clock_date {
    unsigned year;
    unsigned month;
    unsigned day;
    unsigned hour;
    unsigned minute;
    unsigned second;
};

/* In UTC, for a wall time from 1970 on. gmtime_r() would settle the program's time zone. */
struct clock_date clock_date(int64_t wall_time);

static inline struct timespec clock_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

/* May return early, when a signal arrives. */
static inline void clock_sleep(int64_t duration)
{
    struct timespec span = clock_timespec(duration);
    nanosleep(&span, NULL);
}

/* The timeout that makes poll() return at `deadline`. */
static inline int clock_poll_timeout(int64_t deadline)
{
    if (deadline == NEVER)
        return -1;
    int64_t left = (deadline - clock_now() + MILLISECOND - 1) / MILLISECOND;
    if (left < 0)
        return 0;
    return left > INT_MAX ? INT_MAX : (int)left;
}
