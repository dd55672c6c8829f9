/* The files that a command is told to write: its options `output`, `html` and `trace`. The main
 * thread only. */
#pragma once

#include "ctl/cli/command.h"
#include "ctl/sources/input.h"

/* ERROR_USAGE if one of them would destroy an input, another output, a snapshot or a core dump.
 * `kind` is what `output` writes, and so what it may replace. `inputs` ends with NULL, or is NULL.
 */
bool outputs_check(const struct invocation *invocation, enum input_kind kind, char *const *inputs,
                   struct error *error);

/* The same for one path, which `label` names to the user. */
bool outputs_check_path(const char *label, const char *path, enum input_kind kind,
                        struct error *error);

/* Whether one of them takes standard output, so that nothing else may be printed. */
bool outputs_take_standard(const struct invocation *invocation);

/* Says that one could not be written and makes the exit status 1, so that the command can go on to
 * show what it has. */
void outputs_failed(struct invocation *invocation, const struct error *problem);
