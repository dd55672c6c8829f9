/* The driver's other tools, which do not get along with a debugger: CUPTI and core dumps. */
#pragma once

#include "tests/standin/model.h"

enum status profiler_export_table(const struct standin_export_table **table);

/* Whether CUPTI has ever subscribed. */
bool profiler_started(void);

enum status coredump_set(int attribute, const void *value);
enum status coredump_set_global(int attribute, const void *value);

/* Whether a fault would make the driver write a core dump now. */
bool coredump_enabled(void);
void coredump_write(void);
