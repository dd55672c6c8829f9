/* NCCL opens "libnccl-profiler.so". Where the job has no profiler plugin of its own, the agent
 * answers to that name. Any thread. */
#pragma once

#include <stdbool.h>

typedef void *dlopen_function(const char *name, int flags);

/* What a call of dlopen from `caller` is to jump to. */
dlopen_function *nccl_route_dlopen(const char *name, int flags, void *caller);

/* Whether NCCL asks the agent's own handle for a plugin; and then what stands for dlsym. */
bool nccl_asks_for_plugin(void *handle, const char *name);
void *nccl_find_plugin(void *handle, const char *name);
