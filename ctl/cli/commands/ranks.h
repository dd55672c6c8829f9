/* Whole jobs: the forms of `dump` and `show` that compare processes (docs/jobs.md). Both print
 * their result, and take the options `html` and `full`. The main thread only. */
#pragma once

#include "ctl/cli/command.h"

/* `show` whose arguments are several files, or directories. */
bool ranks_show(struct invocation *invocation, struct error *error);

/* `dump --all`; `params`, for the method `dump`, is borrowed. Also takes `output` (a directory),
 * `via`, `remote` and `relay`. */
bool ranks_dump(struct invocation *invocation, json_object *params, struct error *error);
