/* Building, writing and parsing. The readers are in json_read.c. */
#include "base/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/utf8.h"

/* About what json-c allocates for an object, and for any other value or a key. */
enum {
    OBJECT_COST = 800,
    VALUE_COST = 100,
};

/* Three bytes of "{}," cost json-c several hundred, so a length limit alone bounds too little. */
static size_t estimate_memory(const char *text, size_t size)
{
    size_t total = size;
    char quote = 0;
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        if (quote && c == '\\')
            i++;
        else if (quote)
            quote = (char)(c == quote ? 0 : quote);
        else if (c == '"' || c == '\'') /* json-c takes both for keys */
            quote = c;
        else if (c == '{')
            total += OBJECT_COST;
        else if (c == '[' || c == ',' || c == ':')
            total += VALUE_COST;
    }
    return total;
}

static void release_tokener(struct json_tokener **tokener)
{
    if (*tokener)
        json_tokener_free(*tokener);
}

json_object *json_parse(const char *text, size_t size, int depth_limit, size_t memory_limit,
                        struct error *error)
{
    bool surely_small = size < memory_limit / OBJECT_COST;
    if (size > INT_MAX || (!surely_small && estimate_memory(text, size) > memory_limit)) {
        error_set(error, ERROR_LIMIT, "JSON with too many values to fit in %zu MiB",
                  memory_limit >> 20);
        return NULL;
    }
    /* json-c counts the innermost scalar as a level. */
    SCOPED(release_tokener) struct json_tokener *tokener = json_tokener_new_ex(depth_limit + 1);
    if (!tokener) {
        (void)fail_memory(error);
        return NULL;
    }
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    SCOPED_JSON json_object *value = json_tokener_parse_ex(tokener, text, (int)size);
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    if (problem == json_tokener_error_depth)
        error_set(error, ERROR_CORRUPT, "JSON nested more than %d deep", depth_limit);
    else if (problem == json_tokener_continue)
        error_set(error, ERROR_CORRUPT, "invalid JSON: it ends too soon");
    else if (problem != json_tokener_success)
        error_set(error, ERROR_CORRUPT, "invalid JSON at byte %zu: %s", end,
                  json_tokener_error_desc(problem));
    else if (end != size)
        error_set(error, ERROR_CORRUPT, "invalid JSON at byte %zu: text after the value", end);
    else if (!json_object_is_type(value, json_type_object) &&
             !json_object_is_type(value, json_type_array))
        error_set(error, ERROR_CORRUPT, "not a JSON object");
    else
        return TAKE(value);
    return NULL;
}

void json_write(json_object *value, struct buffer *out)
{
    size_t length = 0;
    const char *text = json_object_to_json_string_length(
        value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    if (text)
        buffer_append(out, text, length);
    else
        out->failed = true;
}

json_object *json_set(json_object *object, const char *key, json_object *value)
{
    if (value && json_object_is_type(object, json_type_object) &&
        json_object_object_add(object, key, value) == 0)
        return value;
    json_object_put(value);
    return NULL;
}

json_object *json_push(json_object *array, json_object *value)
{
    if (value && json_object_is_type(array, json_type_array) &&
        json_object_array_add(array, value) == 0)
        return value;
    json_object_put(value);
    return NULL;
}

static size_t valid_prefix(const char *text)
{
    size_t size = 0;
    for (size_t length = 1; length && text[size]; size += length) {
        uint32_t code;
        length = utf8_decode(text + size, &code);
    }
    return size;
}

json_object *json_new_text(const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    if (!text)
        return NULL;
    if (!text[valid_prefix(text)])
        return json_object_new_string(text);
    SCOPED(buffer_deinit) struct buffer repaired = {0};
    while (*text) {
        size_t size = valid_prefix(text);
        buffer_append(&repaired, size ? text : replacement, size ? size : strlen(replacement));
        text += MAXIMUM(size, 1);
    }
    return repaired.failed ? NULL : json_object_new_string(buffer_text(&repaired));
}

void json_set_text(json_object *object, const char *key, const char *text)
{
    json_set(object, key, json_new_text(text));
}

void json_set_format(json_object *object, const char *key, const char *format, ...)
{
    SCOPED_FREE char *text = FORMATTED(format);
    json_set_text(object, key, text);
}

void json_set_integer(json_object *object, const char *key, int64_t value)
{
    json_set(object, key, json_object_new_int64(value));
}

void json_set_boolean(json_object *object, const char *key, bool value)
{
    json_set(object, key, json_object_new_boolean(value));
}

json_object *json_new_hex(uint64_t value)
{
    char text[sizeof "0x" + 16];
    snprintf(text, sizeof text, "0x%" PRIx64, value);
    return json_object_new_string(text);
}

void json_set_hex(json_object *object, const char *key, uint64_t value)
{
    json_set(object, key, json_new_hex(value));
}

/* Written from integers: exact, and with a point whatever the host's locale. */
void json_set_seconds(json_object *object, const char *key, int64_t nanoseconds)
{
    char text[48];
    int length = snprintf(text, sizeof text, "%s%lld.%09lld", nanoseconds < 0 ? "-" : "",
                          llabs(nanoseconds / SECOND), llabs(nanoseconds % SECOND));
    while (text[length - 1] == '0' && text[length - 2] != '.')
        text[--length] = '\0';
    json_set(object, key, json_object_new_double_s((double)nanoseconds / SECOND, text));
}

json_object *json_new_dim3(struct dim3 value)
{
    json_object *array = json_object_new_array_ext(3);
    json_push(array, json_object_new_int64(value.x));
    json_push(array, json_object_new_int64(value.y));
    json_push(array, json_object_new_int64(value.z));
    return array;
}

void json_set_dim3(json_object *object, const char *key, struct dim3 value)
{
    json_set(object, key, json_new_dim3(value));
}

void json_set_bytes(json_object *object, const char *key, const void *bytes, size_t size)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    base64_encode(bytes, size, &text);
    if (!text.failed && text.size <= INT_MAX)
        json_set(object, key, json_object_new_string_len(buffer_text(&text), (int)text.size));
}
