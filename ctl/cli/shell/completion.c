#include "ctl/cli/shell/completion.h"

#include <string.h>

#include "base/parse.h"
#include "ctl/cli/command.h"
#include "cubin/demangle.h"

#define COMPLETION_TIMEOUT (5 * SECOND)

static void offer_all(word_list *candidates, const char *const *names)
{
    for (; *names; names++)
        words_insert(candidates, candidates->count, NULL, "%s", *names);
}

static void offer_function(word_list *candidates, const char *symbol)
{
    SCOPED_FREE char *name = symbol ? demangle(symbol, DEMANGLE_BARE) : NULL;
    /* libedit would draw whatever it is given, and the target chose these names. */
    for (const char *character = name; character && *character; character++) {
        if (*character <= ' ' || *character > '~')
            return;
    }
    if (name)
        words_insert(candidates, candidates->count, NULL, "%s", name);
}

static bool offer_module(void *candidates, uint64_t module, struct cubin *cubin)
{
    (void)module;
    size_t count = 0;
    const struct cubin_function *functions = cubin_functions(cubin, &count);
    for (size_t i = 0; i < count; i++)
        offer_function(candidates, functions[i].name);
    return true;
}

static void offer_functions(struct debuggee *debuggee, word_list *candidates)
{
    debuggee->deadline = clock_now() + COMPLETION_TIMEOUT;
    SCOPED_JSON json_object *stop = NULL;
    if (debuggee_stop(debuggee, false, &stop, NULL) && stop)
        debuggee_each_module(debuggee, offer_module, candidates, NULL);
    SCOPED_JSON json_object *history = debuggee_call(debuggee, "launches", NULL, NULL, NULL);
    json_each (launch, json_get(history, "launches"))
        offer_function(candidates, json_text(launch, "kernel", NULL));
}

void completion_list(struct debuggee *debuggee, const char *before, word_list *candidates)
{
    if (parse_is_word(before, "") || parse_is_word(before, "help")) {
        offer_all(candidates, words_shell_names);
        for (const struct command_row *row = command_table; row->command; row++) {
            if (!row->command->outside_shell)
                offer_all(candidates, (const char *const[]){row->command->name, NULL});
        }
        return;
    }
    if (parse_is_word(before, "info") || parse_is_word(before, "i") ||
        parse_is_word(before, "info cuda")) {
        offer_all(candidates, words_info_topics);
        return;
    }

    SCOPED(words_deinit) word_list words = {0};
    if (!words_from_line(before, &words, NULL) || words.count == 0)
        return;
    const struct command *command = command_find(words.items[0]);
    if (!command)
        return;
    for (const struct command_option *option = command->options; option && option->name; option++)
        words_insert(candidates, candidates->count, NULL, "--%s", option->name);
    if (command->arguments && strstr(command->arguments, "LOCATION"))
        offer_functions(debuggee, candidates);
}
