/* Whole files. Errors name the path. Any thread. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends what is left to read from `descriptor`; ERROR_LIMIT beyond `limit` bytes. */
bool file_read_descriptor(int descriptor, size_t limit, struct buffer *out, struct error *error);
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error);

/* Writes everything, or returns false with errno set. */
bool file_write_descriptor(int descriptor, const void *bytes, size_t size);

/* Writes a file of mode 0600 that appears whole or not at all. It replaces a regular file and
 * nothing else: a symbolic link is neither followed nor replaced. */
bool file_save(const char *path, const void *bytes, size_t size, struct error *error);

#define DRAFT_SUFFIX "-draft" /* after a file's name, while that is being written */

/* The same, but it replaces nothing: ERROR_STATE when the name is taken. */
bool file_save_new(const char *path, const void *bytes, size_t size, struct error *error);
