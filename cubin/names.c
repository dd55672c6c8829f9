#include "cubin/names.h"

#include <string.h>

#include "base/prefix.h"

static const char OPERATOR[] = "operator";
static const char ANONYMOUS[] = "(anonymous namespace)";

const char *name_of_symbol(const char *symbol)
{
    const char *separator = symbol[0] == '$' ? strchr(symbol + 1, '$') : NULL;
    return separator && separator[1] ? separator + 1 : symbol;
}

bool name_is_word_character(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || character == '_' || character == '$';
}

static const char *skip_word(const char *text)
{
    while (name_is_word_character(*text))
        text++;
    return text;
}

/* A word, with the sign that follows "operator": that holds brackets which pair with nothing. */
static const char *skip_identifier(const char *text)
{
    const char *end = skip_word(text);
    if ((size_t)(end - text) != strlen(OPERATOR) || !starts_with(text, OPERATOR))
        return end;
    if (strncmp(end, "()", 2) == 0 || strncmp(end, "[]", 2) == 0)
        return end + 2;
    if (*end == ' ')
        return end + strcspn(end, "(<"); /* new, delete or a conversion */
    size_t length = strspn(end, "<>=!+-*/%^&|~,");
    if (length > 1 && end[length - 1] == '<' && end[0] != '<')
        length--; /* it opens template arguments */
    end += length;
    return strncmp(end, " <", 2) == 0 ? end + 1 : end;
}

const char *name_skip(const char *text)
{
    /* Inside other brackets an angle can be a comparison, so there it is not counted. */
    size_t brackets = 0;
    size_t angles = 0;
    do {
        if (name_is_word_character(*text)) {
            text = skip_identifier(text);
            continue;
        }
        if (strchr("([{", *text))
            brackets++;
        else if (strchr(")]}", *text) && brackets)
            brackets--;
        else if (*text == '<' && !brackets)
            angles++;
        else if (*text == '>' && !brackets && angles)
            angles--;
        text++;
    } while (*text && (brackets || angles));
    return text;
}

const char *name_find_outside_brackets(const char *text, const char *wanted)
{
    while (*text && !strchr(wanted, *text))
        text = name_skip(text);
    return text;
}

/* Whether the parentheses at `text` belong to a scope, as in "f(int)::{lambda()#1}". */
static const char *skip_scope_parentheses(const char *text)
{
    if (starts_with(text, ANONYMOUS))
        return text + strlen(ANONYMOUS);
    const char *end = name_skip(text);
    if (starts_with(end, " const::"))
        end += strlen(" const");
    return strncmp(end, "::", 2) == 0 ? end : NULL;
}

struct name_parts name_split(const char *demangled)
{
    const char *start = demangled;
    const char *next = demangled;
    while (*(next = name_find_outside_brackets(next, "( "))) {
        if (*next == ' ') {
            start = ++next;
            continue;
        }
        const char *end = skip_scope_parentheses(next);
        if (!end && next == start)
            end = name_skip(next); /* of a return type, as in "decltype (a) f()" */
        if (!end)
            break;
        next = end;
    }
    return (struct name_parts){start, (size_t)(next - start), next};
}

void name_append_bare(struct buffer *text, const char *name, size_t length)
{
    const char *end = name + length;
    while (name < end) {
        const char *next = name_skip(name);
        if (next > end)
            next = end;
        size_t size = (size_t)(next - name);
        if (*name != '<')
            buffer_append(text, name, size > 1 && next[-1] == ' ' ? size - 1 : size);
        name = next;
    }
}
