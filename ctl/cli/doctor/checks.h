/* The checks of `warpspy doctor`. Each appends to `checks`, a JSON array of objects with `check`,
 * `status`, `detail` and, unless all is well, `fix`. The main thread only. */
#pragma once

#include "base/json.h"

enum check_status {
    CHECK_OK,
    CHECK_SKIPPED, /* an earlier failure hides it */
    CHECK_WARNING, /* warpspy works, with less */
    CHECK_FAILED,  /* warps cannot be read */
};

/* `fix` may be NULL. */
void check_add(json_object *checks, const char *name, enum check_status status, const char *fix,
               const char *format, ...) __attribute__((format(printf, 5, 6)));

size_t checks_count(json_object *checks, enum check_status status);

/* What a program started from here would inherit: variables, limits, directories, the kernel. */
void checks_of_surroundings(json_object *checks);

/* From the result of probe_run(). */
void checks_of_driver(json_object *checks, json_object *probe);

/* From an agent's `status`. */
void checks_of_debugger(json_object *checks, json_object *status);
