#include "ctl/cli/command.h"

#include <string.h>

#include "base/parse.h"
#include "ctl/cli/shell/words.h"

const struct command_option command_common_options[] = {
    {"pid", 'p', "PID", "which agent, if there are several; also HOST:PID or a socket's path"},
    {"json", 0, NULL, "print JSON, errors too"},
    {"timeout", 0, "TIME", "give up after this long, such as 90s or 1.5m"},
    {"help", 'h', NULL, "describe the command"},
    {0},
};

const struct command_option command_force_options[] = {COMMAND_FORCE_OPTION, {0}};

const struct command *command_find(const char *name)
{
    for (const struct command_row *row = command_table; row->command; row++) {
        if (parse_is_word(name, row->command->name) ||
            (row->command->aliases && words_is_one_of(name, row->command->aliases)))
            return row->command;
    }
    return NULL;
}

bool command_has_option(const struct command *command, const char *name)
{
    for (const struct command_option *option = command->options; option && option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return true;
    }
    return false;
}
