/* A choice of block and thread, as people write it after gdb's `if` or `cuda`, or in an editor.
 * Any thread. */
#pragma once

#include "base/json.h"

/* Sets `block` and `thread` in `params`, as far as the text names them: "block 3 thread (1,2)",
 * "blockIdx.x == 3 && threadIdx.y == 2". Coordinates that it leaves out are 0. */
bool condition_parse(const char *text, json_object *params, struct error *error);
