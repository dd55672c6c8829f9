/* For handlers in other files. The calling thread is inside a hook. */
#pragma once

#include "agent/hooks/hook.h"

/* Forwards the call, and paces it if it names a stream. */
int enqueue_if_ordered(struct call *call);
