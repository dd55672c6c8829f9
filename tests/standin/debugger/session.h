/* What the rest of the stand-in tells the debugger API and asks of it. While a debugger is
 * attached, each notice waits until it has been acknowledged. */
#pragma once

#include "tests/standin/gpu/grid.h"

void session_start(void);

/* Whether exceptions and breakpoints go to a debugger. */
bool session_attached(void);

bool session_ever_attached(void);

/* Whether any debugger function has been called, which breaks the driver's own core dumps. */
bool session_touched(void);

void session_context_created(struct context *context);
void session_context_destroyed(struct context *context);
void session_module_loaded(const struct module *module);
void session_module_unloading(const struct module *module);
void session_functions_loaded(const struct module *module, uint32_t count);
void session_launching(const struct launch *launch);

/* Suspends every device because of a breakpoint or an exception on one. Does not wait. */
void session_stop(const struct device *device, bool faulted);

/* These crash where the real driver would, or would block the thread. */
void session_context_ending(const struct context *context);
void session_context_switched(void);
void session_check_exit(void);

/* Writes a file that stands for a GPU core dump. */
bool session_write_core(const char *path);
