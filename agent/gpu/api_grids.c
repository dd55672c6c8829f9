#include "agent/gpu/api_grids.h"

#include "agent/gpu/api_table.h"

/* Here and for a warp, the older call fills in the start of the newer one's structure. */
bool api_read_grid(uint32_t device, uint64_t grid_id, struct api_grid *grid, struct error *error)
{
    CUDBGGridInfo info = {0};
    if (!(api_is_at_least(12, 7) ? CALL(getGridInfo, device, grid_id, &info)
                                 : CALL(getGridInfo120, device, grid_id, (void *)&info)))
        return false;
    *grid = (struct api_grid){info.context,           info.module,
                              info.functionEntry,     dim3_of(info.gridDim),
                              dim3_of(info.blockDim), dim3_of(info.clusterDim)};
    return true;
}

bool api_constant_bank(uint32_t device, uint64_t grid_id, uint32_t bank, uint64_t *address,
                       uint32_t *size, struct error *error)
{
    return CALL(getConstBankAddress, device, grid_id, bank, address, size);
}
