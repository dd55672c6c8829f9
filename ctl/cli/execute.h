/* From a command line to an exit status. The main thread only. */
#pragma once

#include "ctl/cli/command.h"

/* Runs a command line without the program's name, such as {"dump", "--json", NULL}, and prints its
 * result or its error. May reorder `words`. */
enum exit_status command_execute(struct session *session, int count, char **words);

/* Prints an error as command_execute() does, and gives its exit status. */
enum exit_status command_report(const struct error *error, bool json);
