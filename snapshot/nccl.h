/* The names of NCCL's kernels and device functions. Any thread. */
#pragma once

#include <stdbool.h>

/* Whether a kernel's name, mangled or not, is one of NCCL's. NULL is not. */
bool nccl_is_kernel(const char *name);

/* "AllReduce_Sum_f32_RING_LL" within the demangled name of a kernel, or of a device function;
 * NULL for any other name. */
const char *nccl_kernel_operation(const char *name);
const char *nccl_function_operation(const char *name);
