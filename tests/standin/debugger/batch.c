/* All of a device's warps at once, in the layout that driver 580 uses. */
#include <string.h>

#include "base/buffer.h"
#include "tests/standin/debugger/api.h"
#include "tests/standin/gpu/replay.h"

enum {
    MASK_WORD_BITS = 64,
    SM_MASK_WORDS = (SM_COUNT + MASK_WORD_BITS - 1) / MASK_WORD_BITS,
    SM_MASK_SIZE = SM_MASK_WORDS * sizeof(uint64_t),
    WARP_SIZE_LIMIT = 512,
};

/* Of a device's contexts, a debugger sees the warps of the oldest. */
static bool is_visible(const struct warp *warp)
{
    model_each(struct context, context, OBJECT_CONTEXT)
    {
        if (context->device == warp->grid->context->device)
            return context == warp->grid->context;
    }
    return false;
}

static uint64_t warp_mask(uint32_t device, uint32_t sm, bool broken_only)
{
    uint64_t mask = 0;
    for (uint32_t slot = 0; slot < WARPS_PER_SM; slot++) {
        const struct warp *warp = grid_warp_at(&model.devices[device], sm, slot);
        bool trapped =
            warp && warp->faulted && warp->grid->launch->behavior.fault == STANDIN_FAULT_TRAP;
        if (warp && is_visible(warp) && (!broken_only || warp->broken || trapped))
            mask |= UINT64_C(1) << slot;
    }
    return mask;
}

CUDBGResult api_valid_warps(uint32_t device, uint32_t sm, uint64_t *mask)
{
    *mask = warp_mask(device, sm, false);
    return sm < SM_COUNT ? CUDBG_SUCCESS : CUDBG_ERROR_INVALID_SM;
}

CUDBGResult api_broken_warps(uint32_t device, uint32_t sm, uint64_t *mask)
{
    *mask = warp_mask(device, sm, true);
    return sm < SM_COUNT ? CUDBG_SUCCESS : CUDBG_ERROR_INVALID_SM;
}

CUDBGResult api_batch_sizes(uint32_t device, CUDBGDeviceInfoSizes *sizes)
{
    (void)device;
    *sizes = (CUDBGDeviceInfoSizes){
        .requiredBufferSize = SM_COUNT * WARPS_PER_SM * WARP_SIZE_LIMIT,
        .deviceInfoSize = sizeof(CUDBGDeviceInfo),
        .deviceInfoAttributeSizes = {SM_MASK_SIZE, SM_MASK_SIZE, SM_MASK_SIZE},
        .smInfoSize = sizeof(CUDBGSMInfo),
        .smInfoAttributeSizes = {sizeof(uint64_t)},
        .warpInfoSize = sizeof(CUDBGWarpInfo),
        .warpInfoAttributeSizes = {[CUDBG_WARP_ATTRIBUTE_EXCEPTION] = sizeof(uint32_t),
                                   [CUDBG_WARP_ATTRIBUTE_ERRORPC] = sizeof(uint64_t),
                                   [CUDBG_WARP_ATTRIBUTE_IN_SYSCALL_LANES] = sizeof(uint32_t)},
        .laneInfoSize = sizeof(CUDBGLaneInfo)};
    return CUDBG_SUCCESS;
}

static void put_warp(struct buffer *out, const struct warp *warp)
{
    const struct launch *launch = warp->grid->launch;
    CUDBGException_t exception = warp_exception(warp);
    CUDBGWarpInfo info = {.gridId = warp->grid->id,
                          .blockIdx = api_dim3(dim3_unflatten(warp->block, launch->grid)),
                          .baseThreadIdx =
                              api_dim3(dim3_unflatten(warp->first_thread, launch->block)),
                          .validLanes = warp->valid_lanes,
                          .activeLanes = warp->active_lanes,
                          .warpAttributeFlags = 1 << CUDBG_WARP_ATTRIBUTE_IN_SYSCALL_LANES};
    if (exception)
        info.warpAttributeFlags |=
            1 << CUDBG_WARP_ATTRIBUTE_EXCEPTION | 1 << CUDBG_WARP_ATTRIBUTE_ERRORPC;
    buffer_append(out, &info, sizeof info);
    if (exception) {
        buffer_append(out, &exception, sizeof exception);
        buffer_append(out, &warp->pc, sizeof warp->pc);
    }
    const uint32_t lanes_in_system_call = 0;
    buffer_append(out, &lanes_in_system_call, sizeof lanes_in_system_call);
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        uint64_t pc = replay_lane_pc(warp, lane);
        if (warp->valid_lanes >> lane & 1)
            buffer_append(out, &pc, sizeof pc);
    }
}

/* After a batch or a step, and until the next resume, a batch has no warps. */
static uint64_t listed_warps(uint32_t device, uint32_t sm)
{
    return model.devices[device].batch_spent ? 0 : warp_mask(device, sm, false);
}

static void put_device(struct buffer *out, uint32_t device)
{
    uint64_t active[SM_MASK_WORDS] = {0};
    uint64_t faulted[SM_MASK_WORDS];
    for (uint32_t sm = 0; sm < SM_COUNT; sm++)
        if (listed_warps(device, sm))
            active[sm / MASK_WORD_BITS] |= UINT64_C(1) << sm % MASK_WORD_BITS;
    api_exception_mask(device, faulted, SM_MASK_WORDS);
    CUDBGDeviceInfo info = {CUDBG_RESPONSE_TYPE_FULL, 1 << CUDBG_DEVICE_ATTRIBUTE_SM_ACTIVE_MASK};
    if (model.devices[device].fault)
        info.deviceAttributeFlags |= 1 << CUDBG_DEVICE_ATTRIBUTE_SM_EXCEPTION_MASK;
    buffer_append(out, &info, sizeof info);
    buffer_append(out, active, sizeof active);
    if (model.devices[device].fault)
        buffer_append(out, faulted, sizeof faulted);
}

CUDBGResult api_batch(uint32_t device, CUDBGDeviceInfoQueryType_t type, void *bytes, uint32_t size,
                      uint32_t *used)
{
    if (type != CUDBG_RESPONSE_TYPE_FULL)
        misuse("only full device information is modelled");
    SCOPED(buffer_deinit) struct buffer out = {0};
    put_device(&out, device);
    for (uint32_t sm = 0; sm < SM_COUNT; sm++) {
        CUDBGSMInfo info = {listed_warps(device, sm), warp_mask(device, sm, true), 0};
        if (info.warpValidMask)
            buffer_append(&out, &info, sizeof info);
        for (uint32_t slot = 0; slot < WARPS_PER_SM; slot++)
            if (info.warpValidMask >> slot & 1)
                put_warp(&out, grid_warp_at(&model.devices[device], sm, slot));
    }
    if (out.failed || out.size > size)
        return CUDBG_ERROR_BUFFER_TOO_SMALL;
    memcpy(bytes, out.data, out.size);
    *used = (uint32_t)out.size;
    model.devices[device].batch_spent = true;
    return CUDBG_SUCCESS;
}
