/* Which directories may hold sockets (docs/security.md). Any thread. */
#pragma once

#include <limits.h>

#include "base/error.h"

#define DIRECTORY_VARIABLE "WARPSPY_DIR"

/* $WARPSPY_DIR as an absolute path, or empty. The agent keeps it, to make the directory again after
 * the program has changed its environment or working directory. */
void directory_read_setting(char setting[PATH_MAX]);

/* Finds or makes the directory (the setting, else one for this user under /tmp, else under
 * /dev/shm) and checks its owner and mode. */
bool directory_make(const char *setting, char directory[PATH_MAX], struct error *error);

typedef bool directory_visitor(const char *directory, void *context, struct error *error);

/* Visits each that exists and that this user may use (root: every user's), until a visit fails. */
bool directory_each(directory_visitor *visit, void *context, struct error *error);
