/* The entry points, generated from the table. Any thread. */
#pragma once

#include "agent/hooks/hook.h"

extern const struct hook hooks[HOOK_COUNT];

/* The entry point that forwards to `real`; or `real` itself, when this route already leads to
 * another function, or the agent is disabled. */
void *hook_wrap(const struct hook *hook, enum hook_route route, void *real);

/* What a hook would forward to if the program were linked to it, or NULL. */
void *hook_next(const struct hook *hook);
