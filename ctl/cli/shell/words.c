#include "ctl/cli/shell/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "ctl/debugger/condition.h"

#define BLANKS " \t\r\n"

const char *const words_shell_names[] = {"cuda", "down",   "frame", "help", "info",
                                         "quit", "tbreak", "up",    "x",    NULL};
/* Of those that begin alike, an abbreviation means the first. */
const char *const words_info_topics[] = {
    "args",    "breakpoints", "contexts", "functions", "kernels", "locals", "lanes",
    "modules", "registers",   "regs",     "threads",   "warps",   NULL};

void words_deinit(word_list *words)
{
    vector_each (word, words)
        free(*word);
    vector_deinit(words);
}

bool words_insert(word_list *words, size_t position, struct error *error, const char *format, ...)
{
    char *word = FORMATTED(format);
    if (!word)
        return fail_memory(error);
    if (!vector_push(words)) {
        free(word);
        return fail_memory(error);
    }
    memmove(&words->items[position + 1], &words->items[position],
            (words->count - 1 - position) * sizeof word);
    words->items[position] = word;
    return true;
}

static bool add(word_list *words, const char *word, struct error *error)
{
    return words_insert(words, words->count, error, "%s", word);
}

bool words_is_one_of(const char *name, const char *choices)
{
    size_t length = strlen(name);
    for (const char *choice = choices; *choice; choice += strspn(choice, " ")) {
        size_t choice_length = strcspn(choice, " ");
        if (choice_length == length && strncasecmp(choice, name, length) == 0)
            return true;
        choice += choice_length;
    }
    return false;
}

/* The length of a C character constant at `text`, or 0. */
static size_t character_constant(const char *text)
{
    if (text[0] != '\'' || !text[1] || !text[2])
        return 0;
    size_t last = text[1] == '\\' ? 3 : 2;
    return text[last] == '\'' ? last + 1 : 0;
}

/* Quotes group words, as in sh; in an expression, 'a' keeps them. */
static bool split(const char *text, bool expression, word_list *words, struct error *error)
{
    for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
        SCOPED(buffer_deinit) struct buffer word = {0};
        while (*text && !strchr(BLANKS, *text)) {
            size_t literal = expression ? character_constant(text) : 0;
            if (literal || !strchr("'\"", *text)) {
                buffer_append(&word, text, MAXIMUM(literal, 1));
                text += MAXIMUM(literal, 1);
                continue;
            }
            const char *close = strchr(text + 1, *text);
            if (!close)
                return fail(error, ERROR_USAGE, "a %c is not closed", *text);
            buffer_append(&word, text + 1, (size_t)(close - text - 1));
            text = close + 1;
        }
        if (!add(words, buffer_text(&word), error))
            return false;
    }
    return true;
}

/* Long options go first and the rest after "--", so that `p -x` and `p a -1` are expressions. */
static bool add_expression(const char *text, word_list *words, struct error *error)
{
    SCOPED(words_deinit) word_list typed = {0};
    size_t options_end = words->count;
    if (!split(text, true, &typed, error) || !add(words, "--", error))
        return false;
    bool value_due = false;
    vector_each (word, &typed) {
        bool option = strncmp(*word, "--", 2) == 0 && isalpha((unsigned char)(*word)[2]);
        size_t position = option || value_due ? options_end++ : words->count;
        if (strcmp(*word, "--") != 0 && !words_insert(words, position, error, "%s", *word))
            return false;
        value_due = option && !strchr(*word, '=') && !words_is_one_of(*word, "--json --help");
    }
    return true;
}

static bool add_condition(const char *text, word_list *words, struct error *error)
{
    SCOPED_JSON json_object *choice = json_object_new_object();
    if (!choice)
        return fail_memory(error);
    if (!condition_parse(text, choice, error))
        return false;
    json_object_object_foreach (choice, key, value) {
        (void)value;
        struct dim3 index = json_dim3(choice, key);
        if (!words_insert(words, words->count, error, "--%s=%" PRIu32 ",%" PRIu32 ",%" PRIu32, key,
                          index.x, index.y, index.z))
            return false;
    }
    return true;
}

static bool add_break(const char *text, bool temporary, word_list *words, struct error *error)
{
    const char *condition = strstr(text, " if ");
    SCOPED_FREE char *head = strndup(text, condition ? (size_t)(condition - text) : SIZE_MAX / 2);
    if (!head)
        return fail_memory(error);
    return add(words, "break", error) && (!temporary || add(words, "--temporary", error)) &&
           split(head, false, words, error) &&
           (!condition || add_condition(condition + strlen(" if "), words, error));
}

/* Steps over the first word of `*text` if it is one of `choices`. */
static void skip_word(const char **text, const char *choices)
{
    char word[16] = "";
    int length = 0;
    if (sscanf(*text, "%15s%n", word, &length) == 1 && words_is_one_of(word, choices))
        *text += length;
}

/* x/8xw: a count, then a format and a size in either order. */
static bool add_examine(const char *modifiers, const char *text, word_list *words,
                        struct error *error)
{
    static const char sizes[] = "bhwg";
    int digits = (int)strspn(modifiers, "0123456789");
    char format = 'x';
    int bits = 32;
    for (const char *letter = modifiers + digits; *letter; letter++) {
        if (strchr(sizes, *letter))
            bits = 8 << (strchr(sizes, *letter) - sizes);
        else if (strchr("xduotfcsi", *letter))
            format = *letter;
        else
            return fail(error, ERROR_USAGE, "x takes a count, one of xduotfcsi and one of bhwg");
    }
    if (!add(words, format == 'i' ? "disasm" : "mem", error) ||
        (format != 's' && !words_insert(words, 1, error, "--count=%.*s", MAXIMUM(digits, 1),
                                        digits ? modifiers : "1")))
        return false;
    if (format == 'i')
        return split(text, false, words, error);
    bool typed =
        format == 'c' || format == 's'
            ? add(words, format == 'c' ? "--type=char" : "--type=string", error)
            : words_insert(words, 1, error, "--type=%c%d", format == 'd' ? 'i' : format, bits);
    return typed && add_expression(text, words, error);
}

/* As in gdb, a topic can be cut short: `i b`, `i r`, `i lo`. */
static bool add_info(const char *text, word_list *words, struct error *error)
{
    skip_word(&text, "cuda");
    if (!split(text, false, words, error))
        return false;
    for (const char *const *topic = words_info_topics; *topic && words->count > 0; topic++) {
        if (strncasecmp(*topic, words->items[0], strlen(words->items[0])) != 0)
            continue;
        free(words->items[0]);
        vector_remove(words, words->items);
        return words_insert(words, 0, error, "%s", strcmp(*topic, "threads") ? *topic : "warps");
    }
    return fail(error, ERROR_USAGE,
                "info takes args, breakpoints, contexts, functions, kernels, lanes, locals, "
                "modules, registers or warps");
}

static bool translate(const char *name, const char *modifiers, const char *text, word_list *words,
                      struct error *error)
{
    if (words_is_one_of(name, "x"))
        return add_examine(modifiers, text, words, error);
    if (words_is_one_of(name, "p print"))
        return add(words, "print", error) &&
               (!*modifiers || words_insert(words, 1, error, "--format=%s", modifiers)) &&
               add_expression(text, words, error);
    if (*modifiers)
        return fail(error, ERROR_USAGE, "only x and print take a /FORMAT");
    if (words_is_one_of(name, "set"))
        return add(words, "set", error) && add_expression(text, words, error);
    if (words_is_one_of(name, "b br break tb tbreak"))
        return add_break(text, tolower((unsigned char)*name) == 't', words, error);
    if (words_is_one_of(name, "i info"))
        return add_info(text, words, error);
    if (words_is_one_of(name, "cuda"))
        return add(words, "focus", error) && add_condition(text, words, error);
    return add(words, name, error) && split(text, false, words, error);
}

bool words_from_line(const char *line, word_list *words, struct error *error)
{
    line += strspn(line, BLANKS);
    if (!*line || *line == '#')
        return true;
    /* `c&` and `p*q` need no space. */
    size_t length = MAXIMUM(strcspn(line, BLANKS "/&*"), 1);
    const char *slash = line + length + strspn(line + length, BLANKS);
    bool modified = *slash == '/' && (slash == line + length || strchr("xp", *line));
    size_t modifiers_length = modified ? strcspn(slash + 1, BLANKS) : 0;
    SCOPED_FREE char *name = strndup(line, length);
    SCOPED_FREE char *modifiers = strndup(slash + modified, modifiers_length);
    if (!name || !modifiers)
        return fail_memory(error);
    return translate(name, modifiers, modified ? slash + 1 + modifiers_length : line + length,
                     words, error);
}
