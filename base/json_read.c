#include <inttypes.h>
#include <string.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/parse.h"

/* The most whole seconds that fit in nanoseconds, with room for a fraction. */
#define SECONDS_LIMIT (INT64_MAX / SECOND - 1)
#define EXACT_DOUBLE_LIMIT 0x1p53

json_object *json_get(json_object *object, const char *key)
{
    json_object *value = NULL;
    return json_object_object_get_ex(object, key, &value) ? value : NULL;
}

size_t json_length(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_at(json_object *array, size_t index)
{
    return index < json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

bool json_iterator_next(struct json_iterator *iterator, json_object **item)
{
    *item = json_at(iterator->array, iterator->next);
    return iterator->next++ < json_length(iterator->array);
}

const char *json_text(json_object *object, const char *key, const char *fallback)
{
    json_object *value = json_get(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : fallback;
}

int64_t json_integer(json_object *object, const char *key, int64_t fallback)
{
    json_object *value = json_get(object, key);
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : fallback;
}

bool json_boolean(json_object *object, const char *key)
{
    bool value = false;
    json_read_boolean(object, key, &value, NULL);
    return value;
}

uint64_t json_hex(json_object *object, const char *key)
{
    uint64_t value = 0;
    json_read_u64(object, key, &value, NULL);
    return value;
}

/* A double cannot hold a Unix time to the nanosecond, but json-c keeps a number's text. */
static bool exact_seconds(const char *text, int64_t *nanoseconds)
{
    if (!text || strpbrk(text, "eE"))
        return false;
    char *next;
    int64_t total = llabs(strtoll(text, &next, 10)) * SECOND;
    if (*next != '.')
        return false;
    for (int64_t weight = SECOND / 10; *++next; weight /= 10)
        total += (*next - '0') * weight;
    *nanoseconds = text[0] == '-' ? -total : total;
    return true;
}

static bool to_seconds(json_object *value, int64_t *nanoseconds)
{
    bool whole = json_object_is_type(value, json_type_int);
    if (!whole && !json_object_is_type(value, json_type_double))
        return false;
    double seconds = json_object_get_double(value);
    const int64_t limit = SECONDS_LIMIT;
    if (!(seconds >= (double)-limit && seconds <= (double)limit))
        return false;
    if (whole)
        *nanoseconds = json_object_get_int64(value) * SECOND;
    else if (!exact_seconds(json_object_get_userdata(value), nanoseconds))
        *nanoseconds = (int64_t)(seconds * SECOND);
    return true;
}

int64_t json_seconds(json_object *object, const char *key)
{
    int64_t nanoseconds = 0;
    to_seconds(json_get(object, key), &nanoseconds);
    return nanoseconds;
}

struct dim3 json_dim3(json_object *object, const char *key)
{
    struct dim3 value = {0};
    json_read_dim3(object, key, &value, NULL);
    return value;
}

static bool mistyped(const char *key, const char *expected, struct error *error)
{
    return fail(error, ERROR_USAGE, "'%s' must be %s", key, expected);
}

bool json_require(json_object *object, const char *key, struct error *error)
{
    return json_get(object, key) || fail(error, ERROR_USAGE, "'%s' is missing", key);
}

bool json_read_text(json_object *object, const char *key, const char **text, struct error *error)
{
    json_object *value = json_get(object, key);
    if (!value)
        return true;
    if (!json_object_is_type(value, json_type_string))
        return mistyped(key, "a string", error);
    const char *found = json_object_get_string(value);
    if (strlen(found) != (size_t)json_object_get_string_len(value))
        return mistyped(key, "a string without NUL", error);
    *text = found;
    return true;
}

bool json_read_boolean(json_object *object, const char *key, bool *value, struct error *error)
{
    json_object *member = json_get(object, key);
    if (!member)
        return true;
    if (!json_object_is_type(member, json_type_boolean))
        return mistyped(key, "true or false", error);
    *value = json_object_get_boolean(member);
    return true;
}

/* 3.0 counts: some languages write every number so. */
static bool is_natural(json_object *value)
{
    if (json_object_is_type(value, json_type_double)) {
        double number = json_object_get_double(value);
        return number >= 0 && number <= EXACT_DOUBLE_LIMIT && number == (double)(int64_t)number;
    }
    return json_object_is_type(value, json_type_int) && json_object_get_int64(value) >= 0;
}

static bool to_u32(json_object *value, uint32_t maximum, uint32_t *number)
{
    if (!is_natural(value) || json_object_get_int64(value) > maximum)
        return false;
    *number = (uint32_t)json_object_get_int64(value);
    return true;
}

bool json_read_u32(json_object *object, const char *key, uint32_t maximum, uint32_t *value,
                   struct error *error)
{
    json_object *member = json_get(object, key);
    if (!member || to_u32(member, maximum, value))
        return true;
    return fail(error, ERROR_USAGE, "'%s' must be a whole number from 0 to %" PRIu32, key, maximum);
}

bool json_read_u64(json_object *object, const char *key, uint64_t *value, struct error *error)
{
    json_object *member = json_get(object, key);
    if (!member)
        return true;
    if (is_natural(member)) {
        *value = json_object_get_uint64(member);
        return true;
    }
    const char *text = "";
    if (json_read_text(object, key, &text, NULL) && parse_address(text, value, NULL))
        return true;
    return mistyped(key, "a whole number or a hex string", error);
}

bool json_read_seconds(json_object *object, const char *key, int64_t *nanoseconds,
                       struct error *error)
{
    /* Half the range, so that adding a clock reading cannot overflow. */
    const int64_t longest = INT64_MAX / 2;
    json_object *member = json_get(object, key);
    int64_t value;
    if (!member)
        return true;
    if (!to_seconds(member, &value) || value < 0 || value > longest)
        return mistyped(key, "a number of seconds, from 0 to 146 years", error);
    *nanoseconds = value;
    return true;
}

bool json_read_dim3(json_object *object, const char *key, struct dim3 *value, struct error *error)
{
    json_object *member = json_get(object, key);
    if (!member)
        return true;
    uint32_t coordinates[3] = {0};
    size_t count = json_length(member);
    bool valid = count >= 1 && count <= COUNT_OF(coordinates);
    for (size_t i = 0; valid && i < count; i++)
        valid = to_u32(json_at(member, i), UINT32_MAX, &coordinates[i]);
    if (!valid)
        return mistyped(key, "[x, y, z], each a whole number", error);
    *value = (struct dim3){coordinates[0], coordinates[1], coordinates[2]};
    return true;
}

bool json_read_bytes(json_object *object, const char *key, struct buffer *bytes,
                     struct error *error)
{
    const char *text = NULL;
    if (!json_read_text(object, key, &text, error))
        return false;
    if (!text || base64_decode(text, strlen(text), bytes))
        return true;
    return bytes->failed ? fail_memory(error) : mistyped(key, "base64", error);
}
