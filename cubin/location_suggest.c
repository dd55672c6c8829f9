/* Names near to a location that matched nothing. */
#include "base/scope.h"
#include "base/spelling.h"
#include "cubin/demangle.h"
#include "cubin/location.h"
#include "cubin/names.h"
#include "cubin/source_map.h"

enum {
    LETTERS_PER_MISTAKE = 4,
    SHORTEST_PART = 3,
    FAR = UINT16_MAX,
};

struct word {
    size_t length;
    char letters[SPELLING_LIMIT + 1];
};

/* In lower case, less wildcards. */
static struct word word_of(const char *text)
{
    struct word word = {0};
    for (; *text && word.length < SPELLING_LIMIT; text++) {
        if (*text >= 'A' && *text <= 'Z')
            word.letters[word.length++] = (char)(*text - 'A' + 'a');
        else if (*text != '*')
            word.letters[word.length++] = *text;
    }
    return word;
}

static uint32_t distance_between(const char *typed_text, const char *actual_text)
{
    struct word typed = word_of(typed_text);
    struct word actual = word_of(actual_text);
    uint32_t mistakes = spelling_distance(typed.letters, actual.letters);
    bool is_part = MINIMUM(typed.length, actual.length) >= SHORTEST_PART &&
                   (strstr(actual.letters, typed.letters) || strstr(typed.letters, actual.letters));
    return is_part || mistakes <= 1 + typed.length / LETTERS_PER_MISTAKE ? mistakes : FAR;
}

static void offer(struct location_suggestions *suggestions, const char *text, uint32_t distance)
{
    size_t place = 0;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (strcmp(suggestions->items[i].text, text) == 0)
            return;
        place += suggestions->items[i].distance <= distance;
    }
    char *copy = place < LOCATION_SUGGESTION_LIMIT && *text ? strdup(text) : NULL;
    if (!copy)
        return;
    if (suggestions->count == LOCATION_SUGGESTION_LIMIT)
        free(suggestions->items[--suggestions->count].text);
    for (size_t i = suggestions->count++; i > place; i--)
        suggestions->items[i] = suggestions->items[i - 1];
    suggestions->items[place].text = copy;
    suggestions->items[place].distance = distance;
}

static const char *last_scope(const char *name)
{
    for (const char *colon; *(colon = name_find_outside_brackets(name, ":"));)
        name = colon + 1;
    return name;
}

void location_suggest_name(const struct location *location, const char *name,
                           struct location_suggestions *suggestions)
{
    if (location->kind != LOCATION_FUNCTION && location->kind != LOCATION_OFFSET)
        return;
    const struct function_name *wanted = &location->function;
    SCOPED(buffer_deinit) struct buffer typed = {0};
    SCOPED(buffer_deinit) struct buffer actual = {0};
    SCOPED_FREE char *readable = demangle(buffer_text(&wanted->name), DEMANGLE_BARE);
    if (readable)
        name_append_bare(&typed, readable, strlen(readable));
    demangle_append(&actual, name, DEMANGLE_BARE);
    uint32_t distance =
        distance_between(last_scope(buffer_text(&typed)), last_scope(buffer_text(&actual)));
    if (distance == FAR)
        return;
    /* When the name is right, what is wrong lies in its arguments. */
    if (distance == 0 && (wanted->parameters.size || typed.size != wanted->name.size)) {
        buffer_consume(&actual, actual.size);
        demangle_append(&actual, name, wanted->parameters.size ? DEMANGLE_FULL : DEMANGLE_SHORT);
    }
    offer(suggestions, buffer_text(&actual), distance);
}

static void suggest_file(const struct location *location, const char *file,
                         struct location_suggestions *suggestions)
{
    uint32_t distance = distance_between(basename(location->file), basename(file));
    if (distance == FAR || strcmp(location->file, basename(file)) == 0)
        return;
    SCOPED(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s:%u", basename(file), location->line);
    offer(suggestions, buffer_text(&text), distance);
}

static void suggest_inlined(const struct location *location, const struct debug_index *index,
                            struct location_suggestions *suggestions)
{
    vector_each (call, &index->calls)
        location_suggest_name(location, call->function, suggestions);
    const char *name;
    for (uint64_t at = 0; (name = section_string(index->names, at)); at += strlen(name) + 1)
        location_suggest_name(location, name, suggestions);
}

void location_suggest(const struct location *location, struct cubin *cubin,
                      struct location_suggestions *suggestions)
{
    const struct debug_index *index = debug_index_get(cubin);
    if (location->kind == LOCATION_LINE) {
        for (size_t i = 0; index && i < index->units.count; i++) {
            vector_each (file, &index->units.items[i].files)
                suggest_file(location, *file, suggestions);
        }
        return;
    }
    size_t count;
    const struct cubin_function *functions = cubin_functions(cubin, &count);
    for (size_t i = 0; i < count; i++)
        location_suggest_name(location, functions[i].name, suggestions);
    if (index && location->kind == LOCATION_FUNCTION)
        suggest_inlined(location, index, suggestions);
}

void location_suggestions_deinit(struct location_suggestions *suggestions)
{
    for (size_t i = 0; i < suggestions->count; i++)
        free(suggestions->items[i].text);
    suggestions->count = 0;
}
