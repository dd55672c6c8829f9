/* Python stacks as text, in the form of the faulthandler module. Any thread. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

void python_traceback_append(struct buffer *text, uint64_t handle,
                             const struct snapshot_frame *frames, size_t count);

/* The text, from malloc, or NULL when there is none. Of more than 256 KiB it keeps the last
 * threads, since the main one comes last. */
char *python_traceback_finish(const struct buffer *text);
