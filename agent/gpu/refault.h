/* Gives a context the sticky error that the driver kept from it. The debugger thread, detached. */
#pragma once

#include "agent/runtime/driver.h"

/* Runs a kernel that faults as near to `result` as one can. False when the context has not failed
 * within a few seconds. */
bool refault(word context, int result);
