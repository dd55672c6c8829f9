#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "base/scope.h"

/* The clocks' difference lies between two bounds, which are far apart if the thread was
 * interrupted. Keeping the known one while it fits gives equal instants equal times. */
int64_t clock_to_wall(int64_t instant)
{
    static _Atomic int64_t known;
    int64_t before = clock_now();
    int64_t wall = clock_wall();
    int64_t after = clock_now();
    int64_t difference = known;
    difference = MINIMUM(MAXIMUM(difference, wall - after), wall - before);
    known = difference;
    return instant + difference;
}

static unsigned days_of(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && is_leap ? 1U : 0);
}

struct clock_date clock_date(int64_t wall_time)
{
    uint64_t seconds = wall_time > 0 ? (uint64_t)(wall_time / SECOND) : 0;
    struct clock_date date = {1970,
                              1,
                              (unsigned)(seconds / 86400) + 1,
                              (unsigned)(seconds / 3600 % 24),
                              (unsigned)(seconds / 60 % 60),
                              (unsigned)(seconds % 60)};
    while (date.day > days_of(date.year, date.month)) {
        date.day -= days_of(date.year, date.month);
        date.year += date.month == 12;
        date.month = date.month % 12 + 1;
    }
    return date;
}
