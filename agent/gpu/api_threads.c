/* Implements gpu.h: the state of one warp or thread, and stepping. */
#include <string.h>

#include "agent/gpu/api_grids.h"
#include "agent/gpu/api_table.h"
#include "agent/gpu/gpu.h"
#include "agent/stacks/memory.h"

enum {
    PREDICATE_LIMIT = 32,
    BANK_SHIFT = 32,
};

bool gpu_read_warp(struct gpu_thread thread, struct gpu_warp *warp, struct error *error)
{
    CUDBGWarpState state = {0};
    CUDBGResult result =
        api_is_at_least(12, 9)
            ? driver_api->readWarpState(thread.device, thread.sm, thread.slot, &state)
            : driver_api->readWarpState120(thread.device, thread.sm, thread.slot, (void *)&state);
    if (result != CUDBG_ERROR_INVALID_WARP && !api_succeeded(result, "readWarpState", error))
        return false;
    *warp = (struct gpu_warp){
        .place = thread,
        .grid_id = state.gridId,
        .block = dim3_of(state.blockIdx),
        .valid_lanes = result == CUDBG_SUCCESS ? state.validLanes : 0,
        .active_lanes = state.activeLanes,
    };
    warp->place.lane = gpu_leading_lane(warp);
    warp->first_thread = dim3_of(state.lane[0].threadIdx);
    struct api_grid grid;
    if (warp->valid_lanes && !(warp->valid_lanes & 1) &&
        api_read_grid(thread.device, warp->grid_id, &grid, NULL)) {
        struct dim3 leader = dim3_of(state.lane[warp->place.lane].threadIdx);
        warp->first_thread =
            dim3_unflatten(dim3_flatten(leader, grid.block) - warp->place.lane, grid.block);
    }
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        warp->pcs[lane] = state.lane[lane].virtualPC;
        warp->faulted |= (warp->valid_lanes >> lane & 1) && state.lane[lane].exception;
    }
    return true;
}

/* The driver's unwinder can abort the whole process at a kernel's first instructions. */
static bool has_stack(struct gpu_thread thread)
{
    enum {
        PROLOGUE = 4 * GPU_INSTRUCTION_SIZE
    };
    struct gpu_warp warp;
    struct api_grid grid;
    return gpu_read_warp(thread, &warp, NULL) &&
           api_read_grid(thread.device, warp.grid_id, &grid, NULL) &&
           warp.pcs[thread.lane] - grid.entry >= PROLOGUE;
}

bool gpu_read_stack(struct gpu_thread thread, struct gpu_stack *stack, struct error *error)
{
    uint32_t system_depth = 0;
    stack->depth = 0;
    if (!has_stack(thread))
        return true;
    if (!CALL_ON_LANE(readAllVirtualReturnAddresses, stack->callers, GPU_CALL_DEPTH_LIMIT,
                      &stack->depth, &system_depth))
        return false;
    stack->depth = MINIMUM(stack->depth, GPU_CALL_DEPTH_LIMIT);
    return true;
}

bool gpu_read_resources(struct gpu_thread thread, uint32_t *registers, uint32_t *shared_bytes,
                        struct error *error)
{
    CUDBGWarpResources resources;
    if (!api_is_at_least(12, 8))
        return fail(error, ERROR_UNAVAILABLE, "this driver does not tell a warp's resources");
    if (!CALL_ON_WARP(readWarpResources, &resources))
        return false;
    *registers = resources.numRegisters;
    *shared_bytes = resources.sharedMemSize;
    return true;
}

struct predicates {
    uint32_t count;
    uint32_t values[PREDICATE_LIMIT];
};

static bool read_predicates(struct gpu_thread thread, bool uniform, struct predicates *predicates,
                            struct error *error)
{
    if (!(uniform ? CALL(getNumUniformPredicates, thread.device, &predicates->count)
                  : CALL(getNumPredicates, thread.device, &predicates->count)))
        return false;
    predicates->count = MINIMUM(predicates->count, PREDICATE_LIMIT);
    if (predicates->count == 0)
        return true;
    return uniform ? CALL_ON_WARP(readUniformPredicates, predicates->count, predicates->values)
                   : CALL_ON_LANE(readPredicates, predicates->count, predicates->values);
}

static bool read_predicate_mask(struct gpu_thread thread, bool uniform, uint32_t *mask,
                                struct error *error)
{
    struct predicates predicates = {0};
    if (!read_predicates(thread, uniform, &predicates, error))
        return false;
    *mask = 0;
    for (uint32_t i = 0; i < predicates.count; i++)
        *mask |= (predicates.values[i] ? 1U : 0U) << i;
    return true;
}

bool gpu_read_registers(struct gpu_thread thread, struct gpu_registers *registers,
                        struct error *error)
{
    uint32_t shared_bytes = 0;
    if ((!gpu_read_resources(thread, &registers->count, &shared_bytes, NULL) &&
         !CALL(getNumRegisters, thread.device, &registers->count)) ||
        !CALL(getNumUniformRegisters, thread.device, &registers->uniform_count))
        return false;
    registers->count = MINIMUM(registers->count, GPU_REGISTER_LIMIT);
    registers->uniform_count = MINIMUM(registers->uniform_count, GPU_UNIFORM_REGISTER_LIMIT);
    return CALL_ON_LANE(readRegisterRange, 0, registers->count, registers->values) &&
           (registers->uniform_count == 0 ||
            CALL_ON_WARP(readUniformRegisterRange, 0, registers->uniform_count,
                         registers->uniform_values)) &&
           read_predicate_mask(thread, false, &registers->predicates, error) &&
           read_predicate_mask(thread, true, &registers->uniform_predicates, error);
}

bool gpu_write_register(struct gpu_thread thread, enum gpu_register_file file, uint32_t number,
                        uint32_t value, struct error *error)
{
    if (file == GPU_REGISTER)
        return CALL_ON_LANE(writeRegister, number, value);
    if (file == GPU_UNIFORM_REGISTER)
        return CALL_ON_WARP(writeUniformRegister, number, value);
    struct predicates predicates = {0};
    if (!read_predicates(thread, file == GPU_UNIFORM_PREDICATE, &predicates, error))
        return false;
    predicates.values[number % PREDICATE_LIMIT] = value != 0;
    return file == GPU_PREDICATE
               ? CALL_ON_LANE(writePredicates, predicates.count, predicates.values)
               : CALL_ON_WARP(writeUniformPredicates, predicates.count, predicates.values);
}

/* Constant banks are reached at their global addresses: readParamMemory refuses the start of
 * bank 0. */
static bool locate_constant(struct gpu_thread thread, uint64_t *address, uint32_t size,
                            struct error *error)
{
    uint32_t bank = (uint32_t)(*address >> BANK_SHIFT);
    uint64_t offset = (uint32_t)*address;
    struct gpu_warp warp;
    uint64_t base = 0;
    uint32_t bank_size = 0;
    if (!gpu_read_warp(thread, &warp, error) ||
        !api_constant_bank(thread.device, warp.grid_id, bank, &base, &bank_size, error))
        return false;
    if (offset + size > bank_size)
        return fail(error, ERROR_NOT_FOUND, "constant bank %u has only %u bytes", bank, bank_size);
    *address = base + offset;
    return true;
}

/* The driver leaves what lies in the host's memory to the debugger. */
static bool finish_read(CUDBGResult result, const char *name, uint32_t device, uint64_t address,
                        void *bytes, uint32_t size, struct error *error)
{
    if (result != CUDBG_ERROR_ADDRESS_NOT_IN_DEVICE_MEM)
        return api_succeeded(result, name, error);
    /* With unified addressing, the two are the same. */
    uint64_t mapped = 0;
    if (driver_api->getHostAddrFromDeviceAddr(device, address, &mapped) != CUDBG_SUCCESS || !mapped)
        mapped = address;
    SCOPED(memory_close) struct memory memory = {0};
    return (memory_open(&memory, (uint32_t)getpid()) &&
            memory_read(&memory, mapped, bytes, size)) ||
           api_succeeded(result, name, error);
}

bool gpu_read_memory(struct gpu_thread thread, enum gpu_space space, uint64_t address, void *bytes,
                     uint32_t size, struct error *error)
{
    switch (space) {
    case GPU_SPACE_SHARED:
        return CALL_ON_WARP(readSharedMemory, address, bytes, size);
    case GPU_SPACE_LOCAL:
        return CALL_ON_LANE(readLocalMemory, address, bytes, size);
    case GPU_SPACE_GENERIC:
        return finish_read(driver_api->readGenericMemory(thread.device, thread.sm, thread.slot,
                                                         thread.lane, address, bytes, size),
                           "readGenericMemory", thread.device, address, bytes, size, error);
    case GPU_SPACE_CODE:
        return CALL(readCodeMemory, thread.device, address, bytes, size);
    case GPU_SPACE_CONSTANT:
    case GPU_SPACE_PARAMETER:
        return locate_constant(thread, &address, size, error) &&
               CALL(readGlobalMemory, address, bytes, size);
    default:
        return finish_read(driver_api->readGlobalMemory(address, bytes, size), "readGlobalMemory",
                           thread.device, address, bytes, size, error);
    }
}

bool gpu_write_memory(struct gpu_thread thread, enum gpu_space space, uint64_t address,
                      const void *bytes, uint32_t size, struct error *error)
{
    switch (space) {
    case GPU_SPACE_SHARED:
        return CALL_ON_WARP(writeSharedMemory, address, bytes, size);
    case GPU_SPACE_LOCAL:
        return CALL_ON_LANE(writeLocalMemory, address, bytes, size);
    case GPU_SPACE_GENERIC:
        return CALL_ON_LANE(writeGenericMemory, address, bytes, size);
    case GPU_SPACE_PARAMETER:
        return CALL_ON_WARP(writeParamMemory, address, bytes, size);
    case GPU_SPACE_CONSTANT:
        return locate_constant(thread, &address, size, error) &&
               CALL(writeGlobalMemory, address, bytes, size);
    case GPU_SPACE_CODE:
        return fail(error, ERROR_USAGE, "code cannot be written");
    default:
        return CALL(writeGlobalMemory, address, bytes, size);
    }
}

/* Without the flag, a step at a convergence point waits for the warp's other lanes, perhaps for
 * ever. */
bool gpu_step(struct gpu_thread thread, uint32_t count, struct error *error)
{
    TAKE_TURN(thread.device, true);
    uint64_t stepped = 0;
    api_spent_batches |= UINT64_C(1) << thread.device;
    return CALL_ON_LANE(singleStepWarp, count, CUDBG_SINGLE_STEP_FLAGS_NO_STEP_OVER_WARP_BARRIERS,
                        &stepped);
}

bool gpu_run_until(struct gpu_thread thread, uint64_t slots, uint64_t pc, struct error *error)
{
    TAKE_TURN(thread.device, true);
    api_spent_batches |= UINT64_C(1) << thread.device;
    return CALL(resumeWarpsUntilPC, thread.device, thread.sm, slots, pc);
}
