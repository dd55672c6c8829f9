/* Tells the user's code from everybody else's. Any thread. */
#pragma once

#include "snapshot/snapshot.h"

/* For the path of a source file, a program or a shared object, or for Python's "<string>". NULL is
 * a library's. */
enum snapshot_origin origin_of(const char *path);

/* For a function of a program or shared object, which may have the CUDA runtime linked into it.
 * Either may be NULL. */
enum snapshot_origin origin_of_native(const char *object, const char *function);

/* By its name: whether PyTorch runs backward passes on it. */
bool origin_is_autograd_thread(const char *name);

/* Before the line of a launch that such a thread has made. */
#define ORIGIN_BACKWARD_WORDS "the backward pass after "
