/* A kernel's arguments and resources, from .nv.info. One thread at a time for each cubin. */
#pragma once

#include "cubin/cubin.h"

struct cubin_parameter {
    uint32_t offset; /* from parameter_base */
    uint32_t size;
};

/* What the compiler recorded about a kernel. What it left out is 0. */
struct cubin_kernel {
    uint32_t parameter_base; /* of the arguments, in constant bank 0 */
    uint32_t parameter_size;
    uint32_t parameter_count;
    const struct cubin_parameter *parameters; /* in the order of the signature */
    uint32_t registers;
    uint32_t shared_size; /* static, with the part that the system reserves */
    uint32_t frame_size;
    uint32_t barriers;
    uint32_t max_threads; /* from __launch_bounds__ or a required block size */
};

/* For a nested function, its kernel's. NULL when out of memory. */
const struct cubin_kernel *cubin_kernel_facts(struct cubin *cubin,
                                              const struct cubin_function *function);
