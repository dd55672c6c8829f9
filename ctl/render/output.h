/* Bytes to wherever a command line says. Any thread. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* "-" is standard output. A file appears whole, with mode 0600; a symbolic link is followed, and a
 * pipe or a device is written to. */
bool output_write(const char *path, const void *bytes, size_t size, struct error *error);
