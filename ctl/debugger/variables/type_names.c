#include "ctl/debugger/variables/type_names.h"

#include <ctype.h>
#include <string.h>

#include "base/scope.h"

const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

size_t name_length(const char *text)
{
    size_t length = 0;
    for (;;) {
        size_t next = length + (strncmp(text + length, "::", 2) == 0 ? 2 : 0);
        if ((length && next == length) ||
            (!isalpha((unsigned char)text[next]) && text[next] != '_'))
            return length;
        for (length = next; isalnum((unsigned char)text[length]) || text[length] == '_';)
            length++;
    }
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static bool says_nothing(const char *text, size_t length)
{
    static const char *const words[] = {"const",  "volatile", "restrict", "__restrict__",
                                        "struct", "class",    "union",    "enum"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (is_word(text, length, words[i]))
            return true;
    }
    return false;
}

static const char *read_space(const char *text, enum space *space)
{
    size_t length = *text == '@' ? name_length(text + 1) : 0;
    for (enum space candidate = 0; length && candidate < SPACE_COUNT; candidate++) {
        if (is_word(text + 1, length, space_name(candidate))) {
            *space = candidate;
            return skip_spaces(text + 1 + length);
        }
    }
    return text;
}

const struct type *type_name_parse(struct evaluation *evaluation, const char **text,
                                   type_finder *find)
{
    enum space space = SPACE_GENERIC;
    const char *next = read_space(skip_spaces(*text), &space);
    SCOPED(buffer_deinit) struct buffer name = {0};
    for (size_t length; (length = name_length(next)); next = skip_spaces(next + length)) {
        /* "long int" is "long". */
        bool is_implied = is_word(next, length, "int") && name.size;
        if (!says_nothing(next, length) && !is_implied)
            buffer_printf(&name, "%s%.*s", name.size ? " " : "", (int)length, next);
    }
    if (!name.size)
        return NULL;
    const struct type *type = type_built_in(buffer_text(&name));
    if (!type)
        type = find(evaluation, buffer_text(&name));
    while (type && (*next == '*' || says_nothing(next, name_length(next)))) {
        if (*next == '*') {
            type = type_pointer(evaluation, type, space);
            space = SPACE_GENERIC;
        }
        next = skip_spaces(next + MAXIMUM(name_length(next), 1));
    }
    if (type)
        *text = next;
    return type;
}
