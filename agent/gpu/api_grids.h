/* A resident grid, by the debugger API. As for api.h. */
#pragma once

#include "snapshot/snapshot.h"

struct api_grid {
    uint64_t context;
    uint64_t module;
    uint64_t entry;
    struct dim3 grid;
    struct dim3 block;
    struct dim3 cluster;
};

bool api_read_grid(uint32_t device, uint64_t grid_id, struct api_grid *grid, struct error *error);
bool api_constant_bank(uint32_t device, uint64_t grid_id, uint32_t bank, uint64_t *address,
                       uint32_t *size, struct error *error);
