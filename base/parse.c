#include "base/parse.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/scope.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)

/* <ctype.h> follows the host's locale, so these stand in for it. */
static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static bool is_letter(char c)
{
    return lower(c) >= 'a' && lower(c) <= 'z';
}

static int digit_value(char c, unsigned base)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    if (base == 16 && lower(c) >= 'a' && lower(c) <= 'f')
        return lower(c) - 'a' + 10;
    return -1;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool at_end(const char *text)
{
    return *skip_spaces(text) == '\0';
}

/* Steps over `word`, in any letter case, if it comes next. */
static bool take_word(const char **text, const char *word)
{
    const char *next = *text;
    for (; *word; word++, next++) {
        if (lower(*next) != lower(*word))
            return false;
    }
    *text = next;
    return true;
}

/* False without a digit, and on overflow. */
static bool take_digits(const char **text, unsigned base, uint64_t *value)
{
    bool any = false;
    *value = 0;
    for (;; (*text)++) {
        if (any && **text == '_' && digit_value((*text)[1], base) >= 0)
            continue;
        int digit = digit_value(**text, base);
        if (digit < 0)
            return any;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
        any = true;
    }
}

static bool take_unsigned(const char **text, uint64_t *value)
{
    return take_digits(text, take_word(text, "0x") ? 16 : 10, value);
}

static bool take_decimal(const char **text, double *value)
{
    double digits = 0;
    double scale = 1;
    bool any = false;
    for (; digit_value(**text, 10) >= 0; (*text)++, any = true)
        digits = digits * 10 + digit_value(**text, 10);
    if (take_word(text, ".")) {
        for (; digit_value(**text, 10) >= 0; (*text)++, any = true) {
            digits = digits * 10 + digit_value(**text, 10);
            scale *= 10;
        }
    }
    *value = digits / scale;
    return any;
}

/* The unit's length in nanoseconds, or 0. */
static int64_t take_unit(const char **text)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {
        {"us", MICROSECOND}, {"ms", MILLISECOND}, {"s", SECOND}, {"sec", SECOND}, {"secs", SECOND},
        {"second", SECOND},  {"seconds", SECOND}, {"m", MINUTE}, {"min", MINUTE}, {"mins", MINUTE},
        {"minute", MINUTE},  {"minutes", MINUTE}, {"h", HOUR},   {"hr", HOUR},    {"hour", HOUR},
        {"hours", HOUR},     {"d", DAY},          {"day", DAY},  {"days", DAY},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const char *next = *text;
        if (take_word(&next, units[i].name) && !is_letter(*next)) {
            *text = next;
            return units[i].length;
        }
    }
    return 0;
}

bool parse_duration(const char *text, int64_t *nanoseconds, struct error *error)
{
    const char *next = skip_spaces(text);
    double total = 0;
    bool first = true;
    do {
        double amount;
        bool counted = take_decimal(&next, &amount);
        next = skip_spaces(next);
        int64_t unit = first && !*next ? SECOND : take_unit(&next);
        if (!counted || !unit)
            return fail(error, ERROR_USAGE, "'%.80s' is not a duration such as 90s, 1.5m or 250ms",
                        text);
        total += amount * (double)unit;
        first = false;
        next = skip_spaces(next);
    } while (*next);
    if (!(total <= (double)YEAR))
        return fail(error, ERROR_USAGE, "'%.80s' is longer than a year", text);
    *nanoseconds = (int64_t)(total + 0.5); /* NOLINT(bugprone-incorrect-roundings): not negative */
    return true;
}

bool parse_unsigned(const char *text, uint64_t maximum, uint64_t *value, struct error *error)
{
    const char *next = skip_spaces(text);
    uint64_t number;
    take_word(&next, "+");
    if (!take_unsigned(&next, &number) || !at_end(next) || number > maximum)
        return fail(error, ERROR_USAGE, "'%.80s' is not a whole number from 0 to %" PRIu64, text,
                    maximum);
    *value = number;
    return true;
}

bool parse_mebibytes(const char *text, uint32_t *mebibytes, struct error *error)
{
    static const char *const units[] = {"M", "G", "T"};
    const char *next = skip_spaces(text);
    uint64_t number = 0;
    take_word(&next, "+");
    bool is_number = take_unsigned(&next, &number);
    next = skip_spaces(next);
    unsigned shift = 0;
    for (unsigned i = 0; i < COUNT_OF(units); i++) {
        if (!take_word(&next, units[i]))
            continue;
        shift = 10 * i;
        if (!take_word(&next, "iB"))
            take_word(&next, "B");
        break;
    }
    if (!is_number || !at_end(next) || number > UINT32_MAX >> shift)
        return fail(error, ERROR_USAGE,
                    "'%.80s' is not a size such as 256 (MiB) or 2G, and under 4096T", text);
    *mebibytes = (uint32_t)(number << shift);
    return true;
}

bool parse_address(const char *text, uint64_t *address, struct error *error)
{
    const char *next = skip_spaces(text);
    uint64_t number;
    take_word(&next, "0x");
    if (!take_digits(&next, 16, &number) || !at_end(next))
        return fail(error, ERROR_USAGE, "'%.80s' is not a 64-bit hexadecimal address", text);
    *address = number;
    return true;
}

static bool take_coordinates(const char **text, uint32_t coordinates[3])
{
    for (int i = 0; i < 3; i++) {
        uint64_t number;
        *text = skip_spaces(*text);
        if (!take_unsigned(text, &number) || number > UINT32_MAX)
            return false;
        coordinates[i] = (uint32_t)number;
        *text = skip_spaces(*text);
        if (!take_word(text, ","))
            return true;
    }
    return false;
}

bool parse_index(const char *text, struct dim3 *index, struct error *error)
{
    const char *next = skip_spaces(text);
    const char *closer = "";
    if (take_word(&next, "("))
        closer = ")";
    else if (take_word(&next, "["))
        closer = "]";
    uint32_t coordinates[3] = {0};
    if (!take_coordinates(&next, coordinates) || !take_word(&next, closer) || !at_end(next))
        return fail(error, ERROR_USAGE, "'%.80s' is not an index such as 3 or 3,1,0", text);
    *index = (struct dim3){coordinates[0], coordinates[1], coordinates[2]};
    return true;
}

bool parse_switch(const char *text, bool *value, struct error *error)
{
    static const char *const words[][2] = {
        {"0", "1"}, {"off", "on"}, {"no", "yes"}, {"false", "true"}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (parse_is_word(text, words[i][0]) || parse_is_word(text, words[i][1])) {
            *value = parse_is_word(text, words[i][1]);
            return true;
        }
    }
    return fail(error, ERROR_USAGE, "'%.80s' is neither on nor off", text);
}

/* 0 unless `name` is a real-time signal's. */
static int real_time_signal(const char *name)
{
    uint64_t offset = 0;
    bool rising = take_word(&name, "RTMIN");
    if (!rising && !take_word(&name, "RTMAX"))
        return 0;
    if (!at_end(name) && (!take_word(&name, rising ? "+" : "-") ||
                          !parse_unsigned(name, (uint64_t)(SIGRTMAX - SIGRTMIN), &offset, NULL)))
        return 0;
    return rising ? SIGRTMIN + (int)offset : SIGRTMAX - (int)offset;
}

bool parse_signal(const char *text, int *number, struct error *error)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"QUIT", SIGQUIT},   {"HUP", SIGHUP},
                   {"URG", SIGURG},   {"PWR", SIGPWR},   {"WINCH", SIGWINCH}, {"ALRM", SIGALRM}};
    uint64_t given = 0;
    parse_unsigned(text, (uint64_t)SIGRTMAX, &given, NULL);
    const char *name = skip_spaces(text);
    take_word(&name, "SIG");
    int found = (int)given >= SIGRTMIN ? (int)given : real_time_signal(name);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (parse_is_word(name, signals[i].name) || (int)given == signals[i].number)
            found = signals[i].number;
    }
    if (!found)
        return fail(
            error, ERROR_USAGE,
            "'%.80s' is not USR1, USR2, QUIT, HUP, URG, PWR, WINCH, ALRM, RTMIN+N or RTMAX-N",
            text);
    *number = found;
    return true;
}

bool parse_is_word(const char *text, const char *word)
{
    const char *next = skip_spaces(text);
    return take_word(&next, word) && at_end(next);
}
