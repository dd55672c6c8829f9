/* Disassembly, through NVIDIA's nvdisasm. The main thread only. */
#pragma once

#include "base/json.h"
#include "cubin/cubin.h"
#include "cubin/sass/instruction.h"

/* The instructions at the addresses from `start` up to `end` that lie in `function`, which is
 * loaded. Each has `address`, `offset` and `text`, and `file` and `line` where known. The caller
 * owns the array. Without nvdisasm the error is ERROR_UNAVAILABLE, and says how to get it. */
json_object *listing_build(struct cubin *cubin, const struct cubin_function *function,
                           uint64_t start, uint64_t end, int64_t deadline, struct error *error);
