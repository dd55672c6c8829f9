#include "ctl/debugger/condition.h"

#include <ctype.h>
#include <string.h>

enum {
    AXES = 3
};

static const char *const subjects[] = {"block", "thread"};

/* Brackets carry no meaning where the only operator is "and". */
static bool accept(const char **text, const char *word)
{
    *text += strspn(*text, " \t\r\n()[]");
    bool present = strncasecmp(*text, word, strlen(word)) == 0;
    if (present)
        *text += strlen(word);
    return present;
}

static bool accept_number(const char **text, uint32_t *number)
{
    accept(text, "");
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long long value = strtoull(*text, &end, strncasecmp(*text, "0x", 2) == 0 ? 16 : 10);
    *text = end;
    *number = (uint32_t)value;
    return value <= UINT32_MAX;
}

/* `given` has a bit for each coordinate so far: one that is given twice is a mistake. */
static bool accept_clause(const char **text, uint32_t *given, json_object *params)
{
    size_t subject = 0;
    while (subject < COUNT_OF(subjects) && !accept(text, subjects[subject]))
        subject++;
    if (subject == COUNT_OF(subjects))
        return false;
    accept(text, "idx");
    static const char *const members[AXES] = {".x", ".y", ".z"};
    size_t axis = 0;
    while (axis < AXES && !accept(text, members[axis]))
        axis++;
    if (!accept(text, "=="))
        accept(text, "=");

    uint32_t bits = (axis == AXES ? (1U << AXES) - 1 : 1U << axis) << (subject * AXES);
    if (*given & bits)
        return false;
    *given |= bits;
    struct dim3 index = json_dim3(params, subjects[subject]);
    uint32_t *const coordinates[AXES] = {&index.x, &index.y, &index.z};
    if (!accept_number(text, coordinates[axis % AXES]))
        return false;
    for (size_t next = 1; axis == AXES && next < AXES && accept(text, ","); next++) {
        if (!accept(text, "") || !isdigit((unsigned char)**text))
            break;
        if (!accept_number(text, coordinates[next]))
            return false;
    }
    json_set_dim3(params, subjects[subject], index);
    return true;
}

bool condition_parse(const char *text, json_object *params, struct error *error)
{
    const char *rest = text;
    for (uint32_t given = 0; accept(&rest, "") && *rest;) {
        if (!accept_clause(&rest, &given, params))
            return fail(error, ERROR_USAGE,
                        "'%s' is not a choice of block and thread, such as 'block 3 thread 0' or "
                        "'blockIdx.x == 3 && threadIdx.x == 0'",
                        text);
        if (!accept(&rest, "&&") && !accept(&rest, "and"))
            accept(&rest, ",");
    }
    return true;
}
