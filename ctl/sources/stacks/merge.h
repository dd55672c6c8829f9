/* Makes one list of a thread's native and Python frames. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* `thread` has its Python frames and its `unwinding`, and `native` is copied. Each call of Python's
 * evaluation function becomes the Python frames that it runs, and the interpreter's frames between
 * those are left out. `interpreter` is the path of Python's object, or NULL. */
void merge_frames(struct snapshot_thread *thread, const struct snapshot_frame *native, size_t count,
                  const char *interpreter);
