/* Writers of the files that describe the command table to man and to shells. The main thread. */
#pragma once

#include <stdio.h>

#include "ctl/cli/command.h"

/* Declares `option` as a pointer to each entry of a list that may be NULL. */
#define option_each(option, list) \
    for (const struct command_option *option = (list); option && option->name; option++)

void manual_write_man(FILE *out);
void manual_write_bash(FILE *out);
void manual_write_zsh(FILE *out);
