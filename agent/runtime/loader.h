/* The C library's dlsym, which the agent's own stands in front of. Any thread, also before a
 * sanitizer's runtime is ready. */
#pragma once

typedef void *dlsym_function(void *handle, const char *name);

dlsym_function *loader_dlsym(void);

/* Calls it, with RTLD_NEXT meaning what follows the agent. */
void *loader_find(void *handle, const char *name);
