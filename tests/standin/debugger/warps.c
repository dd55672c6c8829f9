/* One warp's state, stack and registers; stepping. */
#include <string.h>

#include "snapshot/snapshot.h"
#include "tests/standin/debugger/api.h"
#include "tests/standin/gpu/image.h"
#include "tests/standin/gpu/replay.h"
#include "tests/standin/gpu/storage.h"

enum {
    USUAL_REGISTERS = 32,
    USUAL_SHARED_BYTES = 2048, /* the first half is the system's */
    WORD = sizeof(uint32_t),
};

CUDBGException_t warp_exception(const struct warp *warp)
{
    return warp->faulted ? device_exception(warp->grid->device) : CUDBG_EXCEPTION_NONE;
}

CUDBGResult api_warp_state(struct warp *warp, CUDBGWarpState *state)
{
    const struct launch *launch = warp->grid->launch;
    CUDBGException_t exception = warp_exception(warp);
    *state = (CUDBGWarpState){.gridId = warp->grid->id,
                              .errorPC = exception ? warp->pc : 0,
                              .errorPCValid = exception != CUDBG_EXCEPTION_NONE,
                              .blockIdx = api_dim3(dim3_unflatten(warp->block, launch->grid)),
                              .validLanes = warp->valid_lanes,
                              .activeLanes = warp->active_lanes};
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        if (warp->valid_lanes >> lane & 1)
            state->lane[lane] = (CUDBGLaneState){
                replay_lane_pc(warp, lane),
                api_dim3(dim3_unflatten(warp->first_thread + lane, launch->block)), exception};
    return CUDBG_SUCCESS;
}

CUDBGResult api_warp_resources(struct warp *warp, CUDBGWarpResources *resources)
{
    const struct snapshot_kernel *recorded = replay_kernel(warp->grid);
    resources->numRegisters = recorded ? recorded->registers : USUAL_REGISTERS;
    resources->sharedMemSize =
        recorded ? recorded->shared_bytes : USUAL_SHARED_BYTES + warp->grid->launch->shared_bytes;
    return CUDBG_SUCCESS;
}

CUDBGResult api_callers(struct warp *warp, uint32_t lane, uint64_t *addresses, uint32_t limit,
                        uint32_t *depth, uint32_t *system_depth)
{
    if (replay_lane_pc(warp, lane) == warp->grid->launch->function->routine->address)
        misuse("a stack is read at a kernel's first instruction, before there is one");
    uint64_t callers[CALL_DEPTH_LIMIT];
    *depth = replay_callers(warp, lane, callers);
    if (system_depth)
        *system_depth = 0;
    for (uint32_t level = 0; level < MINIMUM(*depth, limit); level++)
        addresses[level] = callers[level];
    return CUDBG_SUCCESS;
}

CUDBGResult api_step(struct warp *warp, uint32_t lane, uint32_t count, uint32_t flags,
                     uint64_t *moved)
{
    if (lane >= WARP_LANES || flags > CUDBG_SINGLE_STEP_FLAGS_NO_STEP_OVER_WARP_BARRIERS)
        return CUDBG_ERROR_INVALID_ARGS;
    *moved = 0;
    warp->grid->device->batch_spent = true;
    for (uint32_t step = 0; step < count; step++) {
        if (!warp->valid_lanes)
            return CUDBG_ERROR_INVALID_WARP;
        grid_step(warp, moved);
    }
    return CUDBG_SUCCESS;
}

CUDBGResult api_run_until(uint32_t device, uint32_t sm, uint64_t slots, uint64_t pc)
{
    model.devices[device].batch_spent = true;
    for (uint32_t slot = 0; slot < WARPS_PER_SM; slot++) {
        if (!(slots >> slot & 1))
            continue;
        struct warp *warp = grid_warp_at(&model.devices[device], sm, slot);
        if (!warp)
            return CUDBG_ERROR_INVALID_WARP_MASK;
        if (grid_waits_at_barrier(warp))
            return CUDBG_ERROR_WARP_RESUME_NOT_POSSIBLE;
        if (!grid_run_until(warp, pc))
            misuse("resumeWarpsUntilPC would never return: a warp spins before %#lx", pc);
    }
    return CUDBG_SUCCESS;
}

static bool in_range(enum standin_space space, uint32_t first, uint32_t count)
{
    static const uint32_t limits[] = {[STANDIN_REGISTER] = REGISTER_COUNT,
                                      [STANDIN_UNIFORM_REGISTER] = UNIFORM_REGISTER_COUNT,
                                      [STANDIN_PREDICATE] = PREDICATE_COUNT,
                                      [STANDIN_UNIFORM_PREDICATE] = PREDICATE_COUNT};
    return (uint64_t)first + count <= limits[space];
}

static CUDBGResult read_words(struct warp *warp, uint32_t lane, enum standin_space space,
                              uint32_t first, uint32_t count, uint32_t *values)
{
    if (!in_range(space, first, count))
        return CUDBG_ERROR_INVALID_ARGS;
    storage_read(warp, lane, space, (uint64_t)first * WORD, values, (size_t)count * WORD);
    return CUDBG_SUCCESS;
}

static CUDBGResult write_words(struct warp *warp, uint32_t lane, enum standin_space space,
                               uint32_t first, uint32_t count, const uint32_t *values)
{
    if (!in_range(space, first, count))
        return CUDBG_ERROR_INVALID_ARGS;
    storage_write(warp, lane, space, (uint64_t)first * WORD, values, (size_t)count * WORD);
    return CUDBG_SUCCESS;
}

CUDBGResult api_read_registers(struct warp *warp, uint32_t lane, uint32_t first, uint32_t count,
                               uint32_t *values)
{
    return read_words(warp, lane, STANDIN_REGISTER, first, count, values);
}

CUDBGResult api_write_register(struct warp *warp, uint32_t lane, uint32_t number, uint32_t value)
{
    return write_words(warp, lane, STANDIN_REGISTER, number, 1, &value);
}

CUDBGResult api_read_uniform_registers(struct warp *warp, uint32_t first, uint32_t count,
                                       uint32_t *values)
{
    return read_words(warp, (uint32_t)__builtin_ctz(warp->active_lanes), STANDIN_UNIFORM_REGISTER,
                      first, count, values);
}

CUDBGResult api_write_uniform_register(struct warp *warp, uint32_t number, uint32_t value)
{
    return write_words(warp, 0, STANDIN_UNIFORM_REGISTER, number, 1, &value);
}

CUDBGResult api_read_predicates(struct warp *warp, uint32_t lane, uint32_t count, uint32_t *values)
{
    return read_words(warp, lane, STANDIN_PREDICATE, 0, count, values);
}

CUDBGResult api_write_predicates(struct warp *warp, uint32_t lane, uint32_t count,
                                 const uint32_t *values)
{
    return write_words(warp, lane, STANDIN_PREDICATE, 0, count, values);
}

CUDBGResult api_read_uniform_predicates(struct warp *warp, uint32_t count, uint32_t *values)
{
    return read_words(warp, (uint32_t)__builtin_ctz(warp->active_lanes), STANDIN_UNIFORM_PREDICATE,
                      0, count, values);
}

CUDBGResult api_write_uniform_predicates(struct warp *warp, uint32_t count, const uint32_t *values)
{
    return write_words(warp, 0, STANDIN_UNIFORM_PREDICATE, 0, count, values);
}
