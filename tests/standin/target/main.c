/* A CUDA program that does what it is told: each argument is a command, and so is each line of
 * standard input when there is no argument or one is "-". It answers each on standard output. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/scope.h"
#include "tests/standin/target/script.h"

enum {
    WORD_LIMIT = 32
};

const char *script_word(const struct request *request, size_t position)
{
    for (size_t index = 0; index <= position; index++)
        if (!request->words[index])
            errx(EXIT_FAILURE, "a command has too few words");
    return request->words[position];
}

const char *script_option(const struct request *request, const char *name)
{
    size_t length = strlen(name);
    for (char **word = request->words + 1; *word; word++)
        if (strncmp(*word, name, length) == 0 && strchr("=", (*word)[length]))
            return *word + length + ((*word)[length] == '=');
    return NULL;
}

uint64_t script_number(const struct request *request, const char *name, uint64_t fallback)
{
    const char *text = script_option(request, name);
    return text ? strtoull(text, NULL, 0) : fallback;
}

unsigned script_choice(const char *word, const char *names)
{
    unsigned position = 0;
    for (const char *name = names; *name; position++) {
        size_t length = strcspn(name, "|");
        if (length == strlen(word) && strncmp(name, word, length) == 0)
            return position;
        name += length + (name[length] == '|');
    }
    errx(EXIT_FAILURE, "%s is not one of %s", word, names);
}

size_t script_hex(const char *text, uint8_t *bytes, size_t limit)
{
    size_t size = 0;
    for (; size < limit && text[0] && text[1]; text += 2)
        bytes[size++] = (uint8_t)strtoul((const char[]){'0', 'x', text[0], text[1], 0}, NULL, 0);
    return size;
}

int script_run(struct request *request)
{
    const struct verb *lists[] = {work_verbs,    setup_verbs, memory_verbs, waiting_verbs,
                                  process_verbs, file_verbs,  nccl_verbs};
    for (size_t index = 0; index < COUNT_OF(lists); index++)
        for (const struct verb *verb = lists[index]; verb->name; verb++)
            if (strcmp(verb->name, script_word(request, 0)) == 0)
                return verb->run(request);
    errx(EXIT_FAILURE, "%s: no such command", request->words[0]);
}

static void run_line(char *line)
{
    char *words[WORD_LIMIT + 1] = {0};
    char *rest;
    for (size_t count = 0; count < WORD_LIMIT; count++, line = NULL)
        if (!(words[count] = strtok_r(line, " \r\n", &rest)))
            break;
    if (!words[0])
        return;
    struct request request = {.words = words};
    int status = script_run(&request);
    if (status)
        printf("error %d\n", status);
    else
        printf("ok %" PRIu64 "\n", request.answer);
    fflush(stdout);
}

static void run_input(void)
{
    SCOPED_FREE char *line = NULL;
    size_t capacity = 0;
    while (script_read_line(&line, &capacity))
        run_line(line);
}

int main(int count, char **arguments)
{
    for (int index = 1; index < count; index++) {
        SCOPED_FREE char *line = strdup(arguments[index]);
        if (strcmp(line, "-") == 0)
            run_input();
        else
            run_line(line);
    }
    if (count == 1)
        run_input();
    return EXIT_SUCCESS;
}
