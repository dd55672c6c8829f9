#include "base/clock.h"

#include <criterion/criterion.h>
#include <string.h>

Test(clock, dates_agree_with_the_c_library)
{
    /* A step of just under a day passes every date up to 2112, at ever other times. */
    for (time_t seconds = 0; seconds < 4500000000; seconds += 86399) {
        struct tm parts;
        struct clock_date date = clock_date(seconds * SECOND + SECOND - 1);
        gmtime_r(&seconds, &parts);
        struct clock_date expected = {(unsigned)parts.tm_year + 1900, (unsigned)parts.tm_mon + 1,
                                      (unsigned)parts.tm_mday,        (unsigned)parts.tm_hour,
                                      (unsigned)parts.tm_min,         (unsigned)parts.tm_sec};
        if (memcmp(&date, &expected, sizeof date) != 0)
            cr_assert_fail("at %ld", (long)seconds);
    }
}
