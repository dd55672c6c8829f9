/* Shorthand over json-c. Builders accept a NULL object and drop what they cannot allocate.
 * One thread at a time for each object. */
#pragma once

#include <json-c/json.h>
#include <stdint.h>

#include "base/dim3.h"
#include "base/error.h"
#include "base/scope.h"

#define SCOPED_JSON SCOPED(json_release)

static inline void json_release(json_object **object)
{
    json_object_put(*object);
}

/* Declares `item` as each element in turn; anything but an array has none. */
#define json_each(item, array)                                                       \
    for (struct json_iterator item##_iterator = {(array), 0}; !item##_iterator.next; \
         item##_iterator.next++)                                                     \
        for (json_object * (item); json_iterator_next(&item##_iterator, &(item));)

struct json_iterator {
    json_object *array;
    size_t next;
};

bool json_iterator_next(struct json_iterator *iterator, json_object **item);

/* One JSON object or array in strict syntax, which the caller owns; otherwise ERROR_CORRUPT. It is
 * ERROR_LIMIT if the result would take more than about `memory_limit` bytes. */
json_object *json_parse(const char *text, size_t size, int depth_limit, size_t memory_limit,
                        struct error *error);

/* Appends `value` on one line. */
struct buffer;
void json_write(json_object *value, struct buffer *out);

/* These two take ownership of `value` and return it, borrowed. A NULL value adds nothing. */
json_object *json_set(json_object *object, const char *key, json_object *value);
json_object *json_push(json_object *array, json_object *value);

/* A NULL text adds nothing. Bytes that are not UTF-8 become U+FFFD. */
json_object *json_new_text(const char *text);
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_format(json_object *object, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void json_set_integer(json_object *object, const char *key, int64_t value);
void json_set_boolean(json_object *object, const char *key, bool value);
/* "0x1f" */
json_object *json_new_hex(uint64_t value);
void json_set_hex(json_object *object, const char *key, uint64_t value);
/* Nanoseconds, written as a number of seconds: durations and Unix times alike. */
void json_set_seconds(json_object *object, const char *key, int64_t nanoseconds);
/* [x, y, z] */
json_object *json_new_dim3(struct dim3 value);
void json_set_dim3(json_object *object, const char *key, struct dim3 value);
/* Base64. */
void json_set_bytes(json_object *object, const char *key, const void *bytes, size_t size);

/* Lenient readers, for what our own code wrote: a missing or mistyped member gives NULL, the
 * fallback, or zeros. Results are borrowed. */
json_object *json_get(json_object *object, const char *key);
size_t json_length(json_object *array);
json_object *json_at(json_object *array, size_t index);
const char *json_text(json_object *object, const char *key, const char *fallback);
int64_t json_integer(json_object *object, const char *key, int64_t fallback);
bool json_boolean(json_object *object, const char *key);
uint64_t json_hex(json_object *object, const char *key);
int64_t json_seconds(json_object *object, const char *key);
struct dim3 json_dim3(json_object *object, const char *key);

/* Strict readers, for input. A missing or null member leaves the output alone and succeeds; a
 * mistyped or out-of-range one is ERROR_USAGE and names the key. */
bool json_require(json_object *object, const char *key, struct error *error);
bool json_read_text(json_object *object, const char *key, const char **text, struct error *error);
bool json_read_boolean(json_object *object, const char *key, bool *value, struct error *error);
bool json_read_u32(json_object *object, const char *key, uint32_t maximum, uint32_t *value,
                   struct error *error);
/* A non-negative integer or a hex string. */
bool json_read_u64(json_object *object, const char *key, uint64_t *value, struct error *error);
bool json_read_seconds(json_object *object, const char *key, int64_t *nanoseconds,
                       struct error *error);
bool json_read_dim3(json_object *object, const char *key, struct dim3 *value, struct error *error);
/* Appends the decoded bytes. */
bool json_read_bytes(json_object *object, const char *key, struct buffer *bytes,
                     struct error *error);
