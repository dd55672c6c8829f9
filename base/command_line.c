#include "base/command_line.h"

#include <string.h>

#include "base/prefix.h"
#include "base/scope.h"

#define SPACES " \t\r\n"

struct words {
    const char *next;
    const char *end;
    bool skips_empty;
};

/* NULL at the end. */
static const char *take_word(struct words *words)
{
    while (words->skips_empty && words->next < words->end && !*words->next)
        words->next++;
    if (words->next >= words->end)
        return NULL;
    const char *word = words->next;
    words->next += strlen(word) + 1;
    return word;
}

/* Whether the file is called `name`, with or without a version such as "3.13t". */
static bool is_program(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    if (!starts_with(file, name))
        return false;
    const char *version = file + strlen(name);
    const char *variant = version + strspn(version, "0123456789.");
    return !*version || (variant > version && !variant[strspn(variant, "dmt")]);
}

static void append_word(const char *word, struct buffer *out)
{
    if (word && *word)
        buffer_printf(out, " %s", word);
}

/* After an option that Python does not have, we cannot tell a script from a value. */
static void append_python_script(struct words *words, struct buffer *out)
{
    const char *word;
    while ((word = take_word(words)) && word[0] == '-') {
        if (strcmp(word, "--") == 0) {
            word = take_word(words);
            break;
        }
        /* Letters can be run together, up to one that takes a value. */
        const char *option = word + 1 + strspn(word + 1, "bBdEiIOPqRsStuvx");
        if (*option == 'm' || *option == 'c') {
            buffer_printf(out, " -%c", *option);
            if (*option == 'm')
                append_word(option[1] ? option + 1 : take_word(words), out);
            return;
        }
        bool has_value = *option == 'W' || *option == 'X';
        if ((has_value && !option[1]) || strcmp(word, "--check-hash-based-pycs") == 0)
            take_word(words);
        else if (!word[1] || (*option && !has_value))
            return;
    }
    append_word(word, out);
}

/* For interpreters whose options we do not know: any but --name=value may take the next word. */
static void append_script(struct words *words, struct buffer *out)
{
    const char *word = take_word(words);
    while (word && strncmp(word, "--", 2) == 0 && strchr(word, '=') && !strstr(word, "--eval=") &&
           !strstr(word, "--print="))
        word = take_word(words);
    if (word && word[0] != '-' && word[0] != '+')
        append_word(word, out);
}

/* A process that has given itself a title has its arguments in the first word. */
static bool is_title(const char *first)
{
    return strpbrk(first, SPACES) && !(strchr(first, '/') && access(first, F_OK) == 0);
}

static void append_summary(const struct buffer *line, struct buffer *out)
{
    static const char *const interpreters[] = {"bash", "dash", "julia",   "lua", "luajit", "node",
                                               "perl", "ruby", "Rscript", "sh",  "zsh"};
    const char *first = buffer_text(line);
    struct words words = {first, first + line->size, false};
    SCOPED_FREE char *title = NULL;
    if (is_title(first)) {
        title = strdup(first);
        if (!title)
            return;
        words = (struct words){title, title + strlen(title), true};
        for (char *space = title; (space = strpbrk(space, SPACES));)
            *space++ = '\0';
    }
    const char *program = take_word(&words);
    if (!program)
        return;
    buffer_printf(out, "%s", program);
    if (is_program(program, "python") || is_program(program, "pypy"))
        append_python_script(&words, out);
    for (size_t i = 0; i < COUNT_OF(interpreters); i++) {
        if (is_program(program, interpreters[i]))
            append_script(&words, out);
    }
}

void command_line_describe(const struct buffer *words, bool keep_arguments, struct buffer *out)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (keep_arguments)
        buffer_append(&text, buffer_text(words), words->size);
    else
        append_summary(words, &text);
    size_t size = MINIMUM(text.size, COMMAND_LINE_LIMIT);
    while (size && !text.data[size - 1])
        size--;
    for (size_t i = 0; i < size; i++)
        buffer_append(out, text.data[i] ? &text.data[i] : " ", 1);
}
