/* What the debugger API says about devices, images, grids and exceptions; breakpoints. */
#include <stdio.h>
#include <string.h>

#include "snapshot/snapshot.h"
#include "tests/standin/debugger/api.h"
#include "tests/standin/gpu/image.h"
#include "tests/standin/gpu/replay.h"
#include "tests/standin/gpu/storage.h"

enum {
    MASK_WORD_BITS = 64
};

#define DEFINE_COUNT(handler, value)                      \
    CUDBGResult handler(uint32_t device, uint32_t *count) \
    {                                                     \
        (void)device;                                     \
        *count = (value);                                 \
        return CUDBG_SUCCESS;                             \
    }

DEFINE_COUNT(api_sm_count, SM_COUNT)
DEFINE_COUNT(api_warp_count, WARPS_PER_SM)
DEFINE_COUNT(api_lane_count, WARP_LANES)
DEFINE_COUNT(api_register_count, REGISTER_COUNT)
DEFINE_COUNT(api_uniform_register_count, UNIFORM_REGISTER_COUNT)
DEFINE_COUNT(api_predicate_count, PREDICATE_COUNT)

CUDBGResult api_device_count(uint32_t *count)
{
    *count = model.device_count;
    return CUDBG_SUCCESS;
}

static CUDBGResult copy_name(char *name, uint32_t size, const char *text)
{
    return snprintf(name, size, "%s", text) < (int)size ? CUDBG_SUCCESS
                                                        : CUDBG_ERROR_BUFFER_TOO_SMALL;
}

CUDBGResult api_device_name(uint32_t device, char *name, uint32_t size)
{
    (void)device;
    return copy_name(name, size, DEVICE_NAME);
}

CUDBGResult api_sm_type(uint32_t device, char *name, uint32_t size)
{
    (void)device;
    return copy_name(name, size, "sm_90");
}

CUDBGResult api_pci(uint32_t device, uint32_t *bus, uint32_t *slot)
{
    *bus = model.pci_domain ? 0 : device + 1;
    *slot = model.pci_device;
    return CUDBG_SUCCESS;
}

static bool on_device(const struct module *module, uint32_t device)
{
    return model_is(module, OBJECT_MODULE) && module->context->device == device;
}

CUDBGResult api_image(uint32_t device, const struct module *module, CUDBGElfImageType type,
                      void *bytes, uint64_t size)
{
    if (!on_device(module, device) || type != CUDBG_ELF_IMAGE_TYPE_RELOCATED)
        return CUDBG_ERROR_INVALID_ARGS;
    if (size < module->image->elf.size)
        return CUDBG_ERROR_BUFFER_TOO_SMALL;
    memcpy(bytes, module->image->elf.data, module->image->elf.size);
    return CUDBG_SUCCESS;
}

CUDBGResult api_loaded_functions(uint32_t device, const struct module *module,
                                 CUDBGLoadedFunctionInfo *functions, uint32_t first, uint32_t count)
{
    if (!on_device(module, device) || first + count > module->image->loaded.count)
        return CUDBG_ERROR_INVALID_ARGS;
    for (uint32_t index = 0; index < count; index++) {
        const struct routine *routine = module->image->loaded.items[first + index];
        functions[index] = (CUDBGLoadedFunctionInfo){routine->section, routine->address};
    }
    return CUDBG_SUCCESS;
}

CUDBGResult api_set_breakpoint(uint32_t index, uint64_t address)
{
    struct device *device = &model.devices[index];
    if (address % INSTRUCTION_SIZE || grid_breakpoint_at(device, address))
        misuse("a breakpoint is set twice, or inside an instruction, at %#lx", address);
    model_each(struct module, module, OBJECT_MODULE)
    {
        if (!on_device(module, index) || !image_routine_at(module->image, address))
            continue;
        must(vector_append(&device->breakpoints, address));
        vector_each (grid, &device->grids)
            (*grid)->settled = false;
        return CUDBG_SUCCESS;
    }
    return CUDBG_ERROR_INVALID_ADDRESS;
}

CUDBGResult api_unset_breakpoint(uint32_t device, uint64_t address)
{
    uint64_t *breakpoint = grid_breakpoint_at(&model.devices[device], address);
    if (!breakpoint)
        return CUDBG_ERROR_INVALID_ADDRESS;
    vector_remove(&model.devices[device].breakpoints, breakpoint);
    return CUDBG_SUCCESS;
}

static const struct grid *find_grid(uint32_t device, uint64_t id)
{
    vector_each (grid, &model.devices[device].grids)
        if ((*grid)->id == id)
            return *grid;
    return NULL;
}

CUDBGResult api_grid(uint32_t device, uint64_t id, CUDBGGridInfo *info)
{
    const struct grid *grid = find_grid(device, id);
    if (!grid)
        return CUDBG_ERROR_INVALID_GRID;
    const struct launch *launch = grid->launch;
    struct dim3 cluster = replay_kernel(grid) ? replay_kernel(grid)->cluster : (struct dim3){0};
    *info = (CUDBGGridInfo){.dev = device,
                            .gridId64 = id,
                            .context = (uintptr_t)grid->context,
                            .module = (uintptr_t)launch->function->module,
                            .function = (uintptr_t)launch->function,
                            .functionEntry = launch->function->routine->address,
                            .gridDim = api_dim3(launch->grid),
                            .blockDim = api_dim3(launch->block),
                            .type = CUDBG_KNL_TYPE_APPLICATION,
                            .clusterDim = api_dim3(cluster)};
    return CUDBG_SUCCESS;
}

CUDBGResult api_constant_bank(uint32_t device, uint64_t id, uint32_t bank, uint64_t *address,
                              uint32_t *size)
{
    const struct grid *grid = find_grid(device, id);
    if (!grid)
        return CUDBG_ERROR_INVALID_GRID;
    if (bank != 0)
        return CUDBG_ERROR_MISSING_DATA;
    *address = storage_bank_address(grid);
    *size = storage_bank_size(grid);
    return CUDBG_SUCCESS;
}

CUDBGException_t device_exception(const struct device *device)
{
    static const CUDBGException_t exceptions[] = {
        [STANDIN_FAULT_LOAD] = CUDBG_EXCEPTION_WARP_ILLEGAL_ADDRESS,
        [STANDIN_FAULT_STORE] = CUDBG_EXCEPTION_WARP_ILLEGAL_ADDRESS,
        [STANDIN_FAULT_MISALIGNED] = CUDBG_EXCEPTION_WARP_MISALIGNED_ADDRESS,
        [STANDIN_FAULT_ASSERT] = CUDBG_EXCEPTION_WARP_ASSERT,
        [STANDIN_FAULT_STACK] = CUDBG_EXCEPTION_WARP_OUT_OF_RANGE_ADDRESS,
    };
    return exceptions[device->fault];
}

/* An exception stays on show, through resumes and later attaches, until its context ends. */
CUDBGResult api_exception_mask(uint32_t index, uint64_t *mask, uint32_t words)
{
    const struct device *device = &model.devices[index];
    if (words * MASK_WORD_BITS < SM_COUNT)
        return CUDBG_ERROR_INVALID_ARGS;
    memset(mask, 0, words * sizeof *mask);
    if (device->fault && device->suspended)
        mask[device->fault_sm / MASK_WORD_BITS] = UINT64_C(1) << device->fault_sm % MASK_WORD_BITS;
    return CUDBG_SUCCESS;
}

CUDBGResult api_sm_exception(uint32_t index, uint32_t sm, CUDBGException_t *exception, uint64_t *pc,
                             bool *pc_valid)
{
    const struct device *device = &model.devices[index];
    *exception = sm == device->fault_sm ? device_exception(device) : CUDBG_EXCEPTION_NONE;
    *pc_valid = *exception != CUDBG_EXCEPTION_NONE && *exception != CUDBG_EXCEPTION_WARP_ASSERT;
    *pc = *pc_valid ? device->fault_pc : 0;
    return CUDBG_SUCCESS;
}

CUDBGResult api_core(const char *path)
{
    if (!model.devices[0].suspended)
        return CUDBG_ERROR_RUNNING_DEVICE;
    return session_write_core(path) ? CUDBG_SUCCESS : CUDBG_ERROR_OS_RESOURCES;
}
