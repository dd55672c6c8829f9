/* A toy PTX compiler: one instruction for each statement, and a NOP for any statement but
 * `bar.sync`, `trap`, `call NAME` and `ret`. It gives tests kernels with known addresses and no
 * nvcc. */
#pragma once

#include "base/buffer.h"
#include "tests/standin/standin.h"

/* Appends an sm_90 cubin to the empty `elf`. */
void ptx_compile(const char *text, struct buffer *elf);

/* PTX that touches memory, traps or asserts, with no predicate, is taken to be written in order to
 * fault. */
enum standin_fault ptx_fault(const char *text, const char *name);
