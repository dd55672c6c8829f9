/* The debugger API's memory spaces. */
#include "tests/standin/debugger/api.h"
#include "tests/standin/gpu/replay.h"
#include "tests/standin/gpu/storage.h"

enum {
    LOCAL_BYTES = 1 << 24
};

static CUDBGResult access_result(bool reached)
{
    return reached ? CUDBG_SUCCESS : CUDBG_ERROR_INVALID_MEMORY_ACCESS;
}

CUDBGResult api_read_global(uint64_t address, void *bytes, uint32_t size)
{
    return access_result(storage_read_global(address, bytes, size));
}

CUDBGResult api_write_global(uint64_t address, const void *bytes, uint32_t size)
{
    return access_result(storage_write_global(address, bytes, size));
}

CUDBGResult api_read_code(uint32_t device, uint64_t address, void *bytes, uint32_t size)
{
    (void)device;
    return api_read_global(address, bytes, size);
}

CUDBGResult api_read_generic(struct warp *warp, uint32_t lane, uint64_t address, void *bytes,
                             uint32_t size)
{
    return access_result(replay_read_generic(warp, lane, address, bytes, size) ||
                         storage_read_global(address, bytes, size));
}

CUDBGResult api_write_generic(struct warp *warp, uint32_t lane, uint64_t address, const void *bytes,
                              uint32_t size)
{
    (void)warp;
    (void)lane;
    return api_write_global(address, bytes, size);
}

/* Of constant bank 0, only the arguments can be reached this way. */
static CUDBGResult check(struct warp *warp, enum standin_space space, uint64_t address,
                         uint32_t size)
{
    CUDBGWarpResources resources;
    api_warp_resources(warp, &resources);
    if (space == STANDIN_PARAMETER)
        return address >= PARAMETER_OFFSET && address <= storage_bank_size(warp->grid) &&
                       size <= storage_bank_size(warp->grid) - address
                   ? CUDBG_SUCCESS
                   : CUDBG_ERROR_INVALID_ARGS;
    uint64_t limit = space == STANDIN_SHARED ? resources.sharedMemSize : LOCAL_BYTES;
    return access_result(address <= limit && size <= limit - address);
}

static CUDBGResult read_space(struct warp *warp, uint32_t lane, enum standin_space space,
                              uint64_t address, void *bytes, uint32_t size)
{
    CUDBGResult result = check(warp, space, address, size);
    if (!result)
        storage_read(warp, lane, space, address, bytes, size);
    return result;
}

static CUDBGResult write_space(struct warp *warp, uint32_t lane, enum standin_space space,
                               uint64_t address, const void *bytes, uint32_t size)
{
    CUDBGResult result = check(warp, space, address, size);
    if (!result)
        storage_write(warp, lane, space, address, bytes, size);
    return result;
}

CUDBGResult api_read_local(struct warp *warp, uint32_t lane, uint64_t address, void *bytes,
                           uint32_t size)
{
    return read_space(warp, lane, STANDIN_LOCAL, address, bytes, size);
}

CUDBGResult api_write_local(struct warp *warp, uint32_t lane, uint64_t address, const void *bytes,
                            uint32_t size)
{
    return write_space(warp, lane, STANDIN_LOCAL, address, bytes, size);
}

CUDBGResult api_read_shared(struct warp *warp, uint64_t address, void *bytes, uint32_t size)
{
    return read_space(warp, 0, STANDIN_SHARED, address, bytes, size);
}

CUDBGResult api_write_shared(struct warp *warp, uint64_t address, const void *bytes, uint32_t size)
{
    return write_space(warp, 0, STANDIN_SHARED, address, bytes, size);
}

CUDBGResult api_read_parameters(struct warp *warp, uint64_t address, void *bytes, uint32_t size)
{
    return read_space(warp, 0, STANDIN_PARAMETER, address, bytes, size);
}

CUDBGResult api_write_parameters(struct warp *warp, uint64_t address, const void *bytes,
                                 uint32_t size)
{
    return write_space(warp, 0, STANDIN_PARAMETER, address, bytes, size);
}
