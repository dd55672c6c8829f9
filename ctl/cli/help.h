/* What --help prints. The main thread only. */
#pragma once

#include "ctl/cli/command.h"

void help_overview(void);
void help_command(const struct command *command);

/* The command whose name is nearest to a mistyped one, or NULL when none is near. */
const struct command *help_suggest(const char *name);
