/* Bytes to wherever a command line says. Any thread. */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "base/error.h"

/* One spelling for all that name the same place, whether or not a file is there yet: absolute, and
 * with its symbolic links followed, but for those that stand for a process's descriptor. */
void output_resolve(const char *path, char resolved[PATH_MAX]);

/* The descriptor of this process that "-", /dev/stderr, /dev/fd/3 or the like stands for, or -1. */
int output_descriptor(const char *path);

/* Whether that is standard output. `path` may be NULL. */
bool output_is_standard(const char *path);

/* A file appears whole, with mode 0600, and a symbolic link is followed. A pipe, a device or a
 * descriptor is written to, and keeps what it holds. */
bool output_write(const char *path, const void *bytes, size_t size, struct error *error);
