#include "base/parse.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scope.h"
#include "tests/support/chance.h"

Test(parse, durations_as_people_type_them)
{
    static const struct {
        const char *text;
        int64_t milliseconds;
    } cases[] = {
        {"90", 90000},        {"90s", 90000},          {"1.5m", 90000}, {"1m30s", 90000},
        {" 90 S\r\n", 90000}, {"1 min 30 sec", 90000}, {"250ms", 250},  {"250 MS", 250},
        {".5", 500},          {"0.1s", 100},           {"2h", 7200000}, {"0", 0},
        {"2 Hours", 7200000}, {"1d", 86400000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = -1;
        cr_assert(parse_duration(cases[i].text, &value, NULL), "%s", cases[i].text);
        cr_assert_eq(value, cases[i].milliseconds * MILLISECOND, "%s", cases[i].text);
    }
}

Test(parse, bad_durations_are_quoted_and_leave_the_value)
{
    static const char *const cases[] = {
        "",          " ",   "s",    "-1",   "1,5m", "1m30",
        "5 parsecs", "1e3", "366d", "1..2", "nan",  "9999999999999999999999999999h"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = 7;
        struct error error;
        cr_assert_not(parse_duration(cases[i], &value, &error), "%s", cases[i]);
        cr_assert(value == 7 && error.code == ERROR_USAGE && strstr(error.message, cases[i]));
    }
}

Test(parse, numbers_survive_every_spelling)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        uint64_t number = chance_any_size(&seed);
        uint64_t value = 0;
        char text[64];
        snprintf(text, sizeof text, " %" PRIu64 "\r\n", number);
        cr_assert(parse_unsigned(text, number, &value, NULL) && value == number);
        cr_assert(number == 0 || !parse_unsigned(text, number - 1, &value, NULL));
        snprintf(text, sizeof text, "0X%" PRIX64, number);
        cr_assert(parse_unsigned(text, UINT64_MAX, &value, NULL) && value == number);
        snprintf(text, sizeof text, "%" PRIx64 "_%04" PRIx64, number >> 16, number & 0xffff);
        cr_assert(parse_address(text, &value, NULL) && value == number);
    }
}

Test(parse, bad_numbers)
{
    static const char *const cases[] = {"",    "0x", "-1", "1 2",
                                        "1.0", "_1", "1_", "0x10000000000000000"};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(parse_unsigned(cases[i], UINT64_MAX, &value, NULL), "%s", cases[i]);
        cr_assert_not(parse_address(cases[i], &value, NULL), "%s", cases[i]);
    }
    cr_assert_not(parse_unsigned("18446744073709551616", UINT64_MAX, &value, NULL));
    cr_assert(parse_unsigned("010", 99, &value, NULL) && value == 10);
}

Test(parse, sizes_are_mebibytes_unless_they_say)
{
    const struct {
        const char *text;
        uint32_t mebibytes;
    } sizes[] = {{"0", 0},        {"256", 256},      {"256MiB", 256}, {" 64 mb\r", 64},
                 {"1G", 1 << 10}, {"2gib", 2 << 10}, {"0x10", 16},    {"3T", 3 << 20}};
    uint32_t read;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        cr_assert(parse_mebibytes(sizes[i].text, &read, NULL) && read == sizes[i].mebibytes, "%s",
                  sizes[i].text);
    const char *const bad[] = {"", "G", "1K", "1B", "1GG", "-1", "4096T", "4294967296"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(parse_mebibytes(bad[i], &read, NULL), "%s", bad[i]);
}

Test(parse, indices)
{
    static const char *const good[] = {"3,1", "(3, 1, 0)", "[3,1,0]", " 3 , 0x1 \r\n"};
    static const char *const bad[] = {"", "3,", "(3,1]", "(3", "1,2,3,4", "4294967296", "3 1"};
    struct dim3 index;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        cr_assert(parse_index(good[i], &index, NULL) && dim3_equal(index, (struct dim3){3, 1, 0}));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(parse_index(bad[i], &index, NULL), "%s", bad[i]);
}

Test(parse, signals)
{
    static const char *const bad[] = {"", "KILL", "11", "RTMIN-1", "RTMIN+99", "USR"};
    int number;
    cr_assert(parse_signal(" sigUsr2\r\n", &number, NULL) && number == SIGUSR2);
    cr_assert(parse_signal("3", &number, NULL) && number == SIGQUIT);
    cr_assert(parse_signal("rtmin+3", &number, NULL) && number == SIGRTMIN + 3);
    cr_assert(parse_signal("SIGRTMAX", &number, NULL) && number == SIGRTMAX);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(parse_signal(bad[i], &number, NULL), "%s", bad[i]);
}

Test(parse, switches_and_words)
{
    bool value = false;
    cr_assert(parse_switch(" YES\r\n", &value, NULL) && value);
    cr_assert(parse_switch("Off", &value, NULL) && !value);
    cr_assert_not(parse_switch("only", &value, NULL));
    cr_assert_not(parse_switch("", &value, NULL));
    cr_assert(parse_is_word(" Write ", "write"));
    cr_assert_not(parse_is_word("writer", "write"));
}
