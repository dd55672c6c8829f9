#include "ctl/cli/help.h"

#include <string.h>

#include "base/spelling.h"
#include "ctl/cli/shell/words.h"
#include "ctl/render/text.h"

enum {
    NEAR_DISTANCE = 2
};

static void list_options(struct table *table, const struct command_option *options)
{
    for (const struct command_option *option = options; option && option->name; option++) {
        table_row(table, "%s--%s%s%s\t%s",
                  option->letter ? text_format("-%c, ", option->letter).text : "    ", option->name,
                  option->value ? " " : "", option->value ? option->value : "", option->help);
    }
}

void help_overview(void)
{
    text_print("warpspy says why a CUDA job hangs: which rank, which line, what reason.\n\n"
               "Usage: warpspy COMMAND [OPTION]...\n\n"
               "  warpspy run -- python train.py    # start the job with the agent\n"
               "  warpspy dump                      # when it hangs, from another terminal\n"
               "  warpspy dump --all                # the same, for a job of several ranks\n");
    const char *section = "";
    for (const struct command_row *row = command_table; row->command; row++) {
        if (strcmp(section, row->section) != 0)
            text_print("\n%s:\n", row->section);
        section = row->section;
        text_print("  %-12s %s\n", row->command->name, row->command->summary);
    }
    struct table table = {0};
    list_options(&table, command_common_options);
    text_print("\nEvery command takes:\n");
    table_print(&table, 2, "");
    text_print("\nExit status: 0 done, 1 failed, 2 wrong usage, 3 no agent found, 4 timed out.\n"
               "See also 'warpspy COMMAND --help' and 'warpspy --version'.\n");
}

void help_command(const struct command *command)
{
    text_print("Usage: warpspy %s [OPTION]...%s%s\n\n%s.\n", command->name,
               command->arguments ? " " : "", command->arguments ? command->arguments : "",
               command->summary);
    if (command->details) {
        size_t length = strlen(command->details);
        bool ended = length && command->details[length - 1] == '\n';
        text_print("\n%s%s", command->details, ended ? "" : "\n");
    }
    if (command->aliases)
        text_print("\nAlso called: %s\n", command->aliases);
    struct table table = {0};
    list_options(&table, command->options);
    for (const struct command_option *common = command_common_options; common->name; common++)
        if (!command->without_agent || !words_is_one_of(common->name, "pid timeout"))
            list_options(&table, (const struct command_option[]){*common, {0}});
    text_print("\nOptions:\n");
    table_print(&table, 2, "");
}

const struct command *help_suggest(const char *name)
{
    const struct command *nearest = NULL;
    size_t bound = MINIMUM(NEAR_DISTANCE + 1, strlen(name));
    for (const struct command_row *row = command_table; row->command; row++) {
        size_t edits = spelling_distance(name, row->command->name);
        if (edits < bound) {
            bound = edits;
            nearest = row->command;
        }
    }
    return nearest;
}
