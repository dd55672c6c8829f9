/* Hands out hooks to programs that look the driver's functions up, through dlsym or the driver's
 * own resolver. Any thread. */
#pragma once

/* The C library's dlsym. */
void *lookup_real(void *handle, const char *name);
