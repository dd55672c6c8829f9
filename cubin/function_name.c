#include "cubin/function_name.h"

#include <fnmatch.h>
#include <string.h>

#include "base/prefix.h"
#include "base/scope.h"
#include "cubin/demangle.h"
#include "cubin/names.h"

/* What demangling writes although the mangled name does not spell it. */
static const char IMPLIED_WORDS[] =
    "void bool signed unsigned char short int long float double const volatile restrict true "
    "false operator new delete lambda unnamed type anonymous namespace std allocator basic_string "
    "char_traits decltype nullptr auto abi wchar_t char8_t char16_t char32_t __int128 _Float16";

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static void append_without_spaces(struct buffer *text, const char *from, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (from[i] != ' ' && from[i] != '\t')
            buffer_append(text, &from[i], 1);
    }
}

/* A star that follows a type inside brackets is a pointer's. */
static bool has_wildcard(const char *text)
{
    return *name_find_outside_brackets(text, "*?[") || strstr(text, "<*") || strstr(text, ",*") ||
           strstr(text, ", *");
}

static void choose_needle(struct function_name *wanted)
{
    const char *next = buffer_text(&wanted->name);
    if (strstr(buffer_text(&wanted->typed), "operator"))
        return;
    while (*next) {
        const char *word = next;
        next = name_skip(next);
        size_t length = (size_t)(next - word);
        if (!name_is_word_character(*word) || is_digit(*word) || length <= wanted->needle.size ||
            memmem(IMPLIED_WORDS, sizeof IMPLIED_WORDS, word, length))
            continue;
        buffer_consume(&wanted->needle, wanted->needle.size);
        buffer_append(&wanted->needle, word, length);
    }
}

bool function_name_init(struct function_name *wanted, const char *text, size_t length)
{
    *wanted = (struct function_name){0};
    buffer_append(&wanted->typed, text, length);
    const char *typed = buffer_text(&wanted->typed);
    const char *gap = strstr(typed, " (");
    if (gap && gap == name_find_outside_brackets(typed, " ") && !strstr(gap, ")::")) {
        memmove(wanted->typed.data + (gap - typed), gap + 1, strlen(gap)); /* "f (int)" */
        wanted->typed.size--;
    }
    struct name_parts parts = name_split(typed);
    append_without_spaces(&wanted->name, parts.name, parts.name_length);
    append_without_spaces(&wanted->parameters, parts.parameters, strlen(parts.parameters));
    wanted->is_pattern = has_wildcard(parts.name);
    choose_needle(wanted);
    return !wanted->typed.failed && !wanted->name.failed && !wanted->parameters.failed &&
           !wanted->needle.failed;
}

void function_name_deinit(struct function_name *wanted)
{
    buffer_deinit(&wanted->typed);
    buffer_deinit(&wanted->name);
    buffer_deinit(&wanted->parameters);
    buffer_deinit(&wanted->needle);
}

/* What is typed may leave out lists of template arguments, and the suffix of "128ul". */
static bool is_same_name(const char *typed, const char *actual)
{
    bool after_digit = false;
    bool in_arguments = false;
    while (*actual) {
        if (*typed == *actual) {
            after_digit = in_arguments && (is_digit(*actual) || (after_digit && *actual == 'u'));
            in_arguments |= *actual == '<';
            typed++;
            actual++;
        } else if (*actual == '<' || *actual == '[') {
            actual = name_skip(actual);
        } else if (after_digit && (*actual == 'u' || *actual == 'l')) {
            actual++;
        } else {
            return false;
        }
    }
    return !*typed;
}

/* Tries the name with each number of its scopes left out. */
static bool matches_in_scope(const struct function_name *wanted, const char *actual)
{
    const char *typed = buffer_text(&wanted->name);
    bool is_rooted = strncmp(typed, "::", 2) == 0;
    if (is_rooted)
        typed += 2;
    while (*actual) {
        if (wanted->is_pattern ? fnmatch(typed, actual, FNM_NOESCAPE) == 0
                               : is_same_name(typed, actual))
            return true;
        if (is_rooted)
            break;
        actual = name_find_outside_brackets(actual, ":");
        actual += strspn(actual, ":");
    }
    return false;
}

static bool matches_parameters(const struct function_name *wanted, const char *parameters)
{
    /* An extern "C" function has none to compare. */
    if (!wanted->parameters.size || !*parameters)
        return true;
    SCOPED(buffer_deinit) struct buffer actual = {0};
    append_without_spaces(&actual, parameters, strlen(parameters));
    const char *typed = buffer_text(&wanted->parameters);
    if (strcmp(typed, "(void)") == 0)
        typed = "()";
    return starts_with(buffer_text(&actual), typed); /* "const" may follow */
}

bool function_name_matches(const struct function_name *wanted, const char *mangled)
{
    const char *typed = buffer_text(&wanted->typed);
    if (strcmp(typed, mangled) == 0)
        return true;
    if (!strstr(mangled, buffer_text(&wanted->needle)))
        return false;
    if (wanted->is_pattern && strncmp(typed, "_Z", 2) == 0)
        return fnmatch(typed, mangled, FNM_NOESCAPE) == 0;
    SCOPED_FREE char *full = demangle(mangled, DEMANGLE_FULL);
    if (!full)
        return false;
    struct name_parts parts = name_split(full);
    if (!matches_parameters(wanted, parts.parameters))
        return false;
    SCOPED(buffer_deinit) struct buffer name = {0};
    append_without_spaces(&name, parts.name, parts.name_length);
    if (matches_in_scope(wanted, buffer_text(&name)))
        return true;
    SCOPED(buffer_deinit) struct buffer bare = {0};
    name_append_bare(&bare, buffer_text(&name), name.size);
    return wanted->is_pattern && matches_in_scope(wanted, buffer_text(&bare));
}
