/* Errors that end a context, as the program or the poller first meets them. Any thread. */
#pragma once

#include "agent/runtime/driver.h"

/* Notes in the record which of the current context's work never finished. The first time, it also
 * logs the launches that can have caused the error. `what` has failed: a call, or the work. */
void sticky_report(const char *what, int result);
