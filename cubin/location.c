/* Reading a location's text. */
#include "cubin/location.h"
#include "base/parse.h"
#include "base/scope.h"
#include "cubin/image.h"
#include "cubin/names.h"

enum {
    /* After a star, fewer digits without "0x" are the end of a pattern, as in "*128". */
    SHORTEST_BARE_ADDRESS = 10
};

static const char SPACES[] = " \t\r\n";
static const char DIGITS[] = "0123456789";

static size_t trimmed_length(const char *text, size_t length)
{
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    return length;
}

static bool is_address(const char *text)
{
    bool has_star = *text == '*';
    text += has_star;
    text += strspn(text, SPACES);
    if (strspn(text, DIGITS) == 0 || strpbrk(text, ":*?["))
        return false;
    return !has_star || strncasecmp(text, "0x", 2) == 0 ||
           (strlen(text) >= SHORTEST_BARE_ADDRESS && parse_address(text, &(uint64_t){0}, NULL));
}

static bool check_alignment(const struct location *location, struct error *error)
{
    if (location->number % IMAGE_INSTRUCTION_SIZE == 0)
        return true;
    return fail(error, ERROR_USAGE, "'%s' is inside an instruction: they start every %d bytes",
                location->text, IMAGE_INSTRUCTION_SIZE);
}

/* The last colon within `length` that is not half of "::", or NULL. */
static const char *find_lone_colon(const char *text, size_t length)
{
    const char *colon = memrchr(text, ':', length);
    return colon && (colon == text || colon[-1] != ':') && !strchr(colon, ']') ? colon : NULL;
}

static bool parse_line(struct location *location, const char *colon, struct error *error)
{
    const char *text = location->text;
    /* Compilers and editors write file:line:column. */
    const char *earlier = find_lone_colon(text, (size_t)(colon - text));
    if (earlier && earlier + 1 < colon && earlier + 1 + strspn(earlier + 1, DIGITS) == colon)
        colon = earlier;
    SCOPED_FREE char *number = strndup(colon + 1, strcspn(colon + 1, ":"));
    location->kind = LOCATION_LINE;
    location->file = strndup(text, trimmed_length(text, (size_t)(colon - text)));
    if (!number || !location->file)
        return fail_memory(error);
    if (!*basename(location->file))
        return fail(error, ERROR_USAGE, "'%s' needs a file before the colon", text);
    uint64_t line;
    if (!parse_unsigned(number, UINT32_MAX, &line, NULL) || line == 0)
        return fail(error, ERROR_USAGE, "'%s' needs a line number, from 1, after the colon", text);
    location->line = (uint32_t)line;
    return true;
}

static bool looks_like_file(const char *text)
{
    static const char *const endings[] = {".cu", ".cuh", ".py", ".h", ".hpp", ".cpp", ".cc"};
    const char *dot = strrchr(text, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++) {
        if (strcasecmp(dot, endings[i]) == 0)
            return true;
    }
    return false;
}

static bool parse_function(struct location *location, struct error *error)
{
    const char *text = location->text;
    if (looks_like_file(text))
        return fail(error, ERROR_USAGE, "'%s' needs a line, as in %s:40", text, text);
    const char *plus = name_find_outside_brackets(text, "+");
    if (*plus) {
        location->kind = LOCATION_OFFSET;
        if (!parse_unsigned(plus + 1, UINT32_MAX, &location->number, error))
            return fail_prefix(error, "the offset in '%s'", text);
    }
    if (!function_name_init(&location->function, text, trimmed_length(text, (size_t)(plus - text))))
        return fail_memory(error);
    if (!location->function.name.size)
        return fail(error, ERROR_USAGE, "'%s' names no function", text);
    return check_alignment(location, error);
}

static bool parse(struct location *location, const char *text, struct error *error)
{
    if (strnlen(text, LOCATION_TEXT_LIMIT + 1) > LOCATION_TEXT_LIMIT)
        return fail(error, ERROR_USAGE, "a location is at most %d bytes", LOCATION_TEXT_LIMIT);
    text += strspn(text, SPACES);
    text = location->text = strndup(text, trimmed_length(text, strlen(text)));
    if (!text)
        return fail_memory(error);
    if (!*text)
        return fail(error, ERROR_USAGE, "the location is empty: give a function or FILE:LINE");
    if (strcmp(text, "*") == 0) {
        location->kind = LOCATION_ANY_KERNEL;
        return true;
    }
    if (!text[strspn(text, DIGITS)] && strlen(text) < SHORTEST_BARE_ADDRESS)
        return fail(error, ERROR_USAGE, "a line needs its file, as in kernel.cu:%s", text);
    if (is_address(text)) {
        location->kind = LOCATION_ADDRESS;
        return parse_address(text + (*text == '*'), &location->number, error) &&
               check_alignment(location, error);
    }
    const char *colon = find_lone_colon(text, strlen(text));
    return colon ? parse_line(location, colon, error) : parse_function(location, error);
}

struct location *location_create(const char *text, struct error *error)
{
    SCOPED_LOCATION struct location *location = calloc(1, sizeof *location);
    if (!location)
        (void)fail_memory(error);
    return location && parse(location, text, error) ? TAKE(location) : NULL;
}

void location_destroy(struct location *location)
{
    if (!location)
        return;
    function_name_deinit(&location->function);
    free(location->file);
    free(location->text);
    free(location);
}

enum location_kind location_kind(const struct location *location)
{
    return location->kind;
}

const char *location_text(const struct location *location)
{
    return location->text;
}

bool location_names_kernel(const struct location *location, const char *name)
{
    if (location->kind == LOCATION_FUNCTION || location->kind == LOCATION_OFFSET)
        return function_name_matches(&location->function, name);
    return location->kind == LOCATION_ANY_KERNEL;
}
