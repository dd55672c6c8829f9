#include "ipc/variables.h"

#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/parse.h"
#include "base/prefix.h"
#include "base/scope.h"
#include "cubin/location.h"

#define SPACES " \t\r\n"

#define AS_VARIABLE(name, kind, fallback, option, ...) \
    {"WARPSPY_" #name, VARIABLE_KIND_##kind, fallback, option},
const struct variable variable_table[VARIABLE_COUNT] = {VARIABLES(AS_VARIABLE)};

static const char *const allow_names[] = {"inspect", "control", "write"};

const char *allow_name(enum allow allow)
{
    return allow_names[allow];
}

static bool parse_allow(const char *text, int64_t *allow, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(allow_names); i++) {
        if (parse_is_word(text, allow_names[i])) {
            *allow = (int64_t)i;
            return true;
        }
    }
    return fail(error, ERROR_USAGE, "'%.80s' is not inspect, control or write", text);
}

/* "0" is a duration before it is a switch. */
static bool parse_duration_or_off(const char *text, int64_t off, int64_t *duration,
                                  struct error *error)
{
    bool on = true;
    if (parse_duration(text, duration, error))
        return true;
    if (!parse_switch(text, &on, NULL) || on)
        return false;
    *duration = off;
    return true;
}

static bool parse_text(const char *text, const char *directory, char **copy, struct error *error)
{
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    SCOPED(buffer_deinit) struct buffer whole = {0};
    if (directory && text[0] != '/')
        buffer_printf(&whole, "%s/", directory);
    buffer_append(&whole, text, length);
    *copy = whole.failed ? NULL : strdup(buffer_text(&whole));
    return *copy || fail_memory(error);
}

static bool parse_path(const char *text, char **path, struct error *error)
{
    /* No shell expands the tilde of --report-dir=~/reports, nor one in a manifest. */
    const char *home = getenv("HOME");
    text += strspn(text, SPACES);
    if (home && (starts_with(text, "~/") || parse_is_word(text, "~")))
        return parse_text(text + 1 + strspn(text + 1, "/"), home, path, error);
    SCOPED_FREE char *current = getcwd(NULL, 0);
    return parse_text(text, current, path, error);
}

static bool means_standard_error(const char *text)
{
    return parse_is_word(text, "stderr") || parse_is_word(text, "-") ||
           parse_is_word(text, "/dev/stderr");
}

/* The length of the first item. A comma between brackets belongs to a C++ name. */
static size_t item_length(const char *text, const char *separators)
{
    size_t length = 0;
    for (int depth = 0; text[length]; length++) {
        char c = text[length];
        depth += (c == '<' || c == '(') - (c == '>' || c == ')');
        if (strchr(separators, c) && (c != ',' || depth <= 0))
            break;
    }
    return length;
}

static bool parse_locations(const char *text, const char *separators, location_list *list,
                            struct error *error)
{
    bool good = true;
    while (*text) {
        size_t length = item_length(text, separators);
        SCOPED_FREE char *item = strndup(text, length);
        text += length + (text[length] != '\0');
        if (!item)
            return fail_memory(error);
        if (parse_is_word(item, ""))
            continue;
        SCOPED_LOCATION struct location *location = location_create(item, good ? error : NULL);
        if (!location)
            good = false;
        else if (vector_append(list, location))
            location = NULL;
        else
            return fail_memory(error);
    }
    return good;
}

bool variable_parse(enum variable_id id, const char *text, struct variable_value *value,
                    struct error *error)
{
    bool good = false;
    bool on = false;
    uint64_t number = 0;
    uint32_t size = 0;
    int signal = 0;
    if (parse_is_word(text, ""))
        return fail(error, ERROR_USAGE, "the value is empty");
    switch (variable_table[id].kind) {
    case VARIABLE_KIND_ON:
    case VARIABLE_KIND_OFF:
        good = parse_switch(text, &on, error);
        value->number = on;
        break;
    case VARIABLE_KIND_NUMBER:
        good = parse_unsigned(text, UINT32_MAX, &number, error);
        value->number = (int64_t)number;
        break;
    case VARIABLE_KIND_SIZE:
        good = parse_mebibytes(text, &size, error);
        value->number = size;
        break;
    case VARIABLE_KIND_SIGNAL:
        good = parse_signal(text, &signal, error);
        value->number = signal;
        break;
    case VARIABLE_KIND_DURATION:
        return parse_duration(text, &value->number, error);
    case VARIABLE_KIND_PERIOD:
        return parse_duration_or_off(text, 0, &value->number, error);
    case VARIABLE_KIND_BOUND:
        return parse_duration_or_off(text, NEVER, &value->number, error);
    case VARIABLE_KIND_ALLOW:
        return parse_allow(text, &value->number, error);
    case VARIABLE_KIND_TEXT:
        return parse_text(text, NULL, &value->text, error);
    case VARIABLE_KIND_PATH:
        return parse_path(text, &value->text, error);
    case VARIABLE_KIND_LOG:
        return means_standard_error(text) ||
               parse_path(parse_is_word(text, "stdout") ? "/dev/stdout" : text, &value->text,
                          error);
    case VARIABLE_KIND_LOCATIONS:
        return parse_locations(text, ";\n", &value->locations, error);
    case VARIABLE_KIND_KERNELS:
        return parse_locations(text, ";,\n", &value->locations, error);
    }
    return good;
}

void variable_value_deinit(struct variable_value *value)
{
    free(value->text);
    vector_each (location, &value->locations)
        location_destroy(*location);
    vector_deinit(&value->locations);
}
