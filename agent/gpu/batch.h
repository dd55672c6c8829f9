/* The buffer in which the debugger API describes all of a device's warps. Any thread. */
#pragma once

#include "agent/gpu/gpu.h"

enum {
    BATCH_ATTRIBUTE_LIMIT = 32
};

/* A record is `size` bytes, then each attribute that its flags name, in order. */
struct batch_level {
    uint32_t size;
    uint32_t attribute_sizes[BATCH_ATTRIBUTE_LIMIT];
};

/* CUDBGDeviceInfoSizes */
struct batch_layout {
    uint32_t buffer_size;
    struct batch_level device;
    struct batch_level sm;
    struct batch_level warp;
    struct batch_level lane;
};

typedef VECTOR(struct gpu_warp) gpu_warps;

/* Appends the warps of a full response, by SM and slot. */
bool batch_parse(const struct batch_layout *layout, const void *bytes, size_t size, uint32_t device,
                 gpu_warps *warps, struct error *error);
