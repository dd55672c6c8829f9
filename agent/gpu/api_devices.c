/* Of api.h: devices, their grids and their code. */
#include <string.h>

#include "agent/gpu/api.h"
#include "agent/gpu/api_table.h"

enum {
    NAME_SIZE = 256,
    WORD_BITS = 64,
};

_Static_assert(sizeof(struct batch_layout) == sizeof(CUDBGDeviceInfoSizes), "layout of the batch");

bool api_device_count(uint32_t *count, struct error *error)
{
    if (!CALL(getNumDevices, count))
        return false;
    *count = MINIMUM(*count, GPU_DEVICE_LIMIT);
    return true;
}

bool api_describe_device(uint32_t index, struct snapshot_device *device, struct error *error)
{
    char name[NAME_SIZE] = "";
    char type[NAME_SIZE] = "";
    struct snapshot_device found = {.index = index};
    if (!CALL(getSmType, index, type, sizeof type - 1) ||
        !CALL(getNumSMs, index, &found.sm_count) || !CALL(getNumWarps, index, &found.warps_per_sm))
        return false;
    driver_api->getDeviceName(index, name, sizeof name - 1);
    driver_api->getDevicePCIBusInfo(index, &found.pci_bus, &found.pci_device);
    found.name = strdup(name);
    found.architecture = (uint32_t)strtoul(type + strcspn(type, "0123456789"), NULL, 10);
    *device = found;
    return true;
}

bool api_suspend(uint32_t device, bool has_context, struct error *error)
{
    TAKE_TURN(device, has_context);
    CUDBGResult result = driver_api->suspendDevice(device);
    return result == CUDBG_ERROR_SUSPENDED_DEVICE || api_succeeded(result, "suspendDevice", error);
}

bool api_resume(uint32_t device, bool has_context, struct error *error)
{
    TAKE_TURN(device, has_context);
    api_spent_batches &= ~(UINT64_C(1) << device);
    CUDBGResult result = driver_api->resumeDevice(device);
    return result == CUDBG_ERROR_RUNNING_DEVICE || api_succeeded(result, "resumeDevice", error);
}

static bool read_warps_singly(uint32_t device, gpu_warps *warps, struct error *error)
{
    uint32_t sms = 0;
    if (!CALL(getNumSMs, device, &sms))
        return false;
    for (uint32_t sm = 0; sm < sms; sm++) {
        uint64_t valid = 0;
        uint64_t broken = 0;
        if (!CALL(readValidWarps, device, sm, &valid) ||
            (valid && !CALL(readBrokenWarps, device, sm, &broken)))
            return false;
        for (; valid; valid &= valid - 1) {
            struct gpu_thread place = {device, sm, (uint32_t)__builtin_ctzll(valid), 0};
            struct gpu_warp warp;
            if (!gpu_read_warp(place, &warp, error))
                return false;
            warp.at_breakpoint = broken >> place.slot & 1;
            if (warp.valid_lanes && !vector_append(warps, warp))
                return fail_memory(error);
        }
    }
    return true;
}

bool api_read_warps(uint32_t device, gpu_warps *warps, struct error *error)
{
    /* The batch call lists the warps once in a suspension, and after that only changes. */
    if (api_spent_batches >> device & 1)
        return read_warps_singly(device, warps, error);
    api_spent_batches |= UINT64_C(1) << device;
    CUDBGDeviceInfoSizes sizes;
    if (!CALL(getDeviceInfoSizes, device, &sizes))
        return false;
    struct batch_layout layout;
    memcpy(&layout, &sizes, sizeof layout);
    SCOPED_FREE void *bytes = malloc(layout.buffer_size);
    if (!bytes)
        return fail_memory(error);
    uint32_t size = 0;
    return CALL(getDeviceInfo, device, CUDBG_RESPONSE_TYPE_FULL, bytes, layout.buffer_size,
                &size) &&
           batch_parse(&layout, bytes, MINIMUM(size, layout.buffer_size), device, warps, error);
}

bool api_read_image(uint32_t device, uint64_t handle, void *bytes, uint64_t size,
                    struct error *error)
{
    return CALL(getElfImageByHandle, device, handle, CUDBG_ELF_IMAGE_TYPE_RELOCATED, bytes, size);
}

bool api_read_exceptions(uint32_t device, api_exceptions *exceptions, struct error *error)
{
    uint64_t mask[CUDBG_MAX_SMS / WORD_BITS] = {0};
    uint32_t sms = 0;
    if (!CALL(getNumSMs, device, &sms))
        return false;
    sms = MINIMUM(sms, CUDBG_MAX_SMS);
    if (!CALL(readDeviceExceptionState, device, mask, (sms + WORD_BITS - 1) / WORD_BITS))
        return false;
    for (uint32_t sm = 0; sm < sms; sm++) {
        if (!(mask[sm / WORD_BITS] >> sm % WORD_BITS & 1))
            continue;
        CUDBGException_t code = CUDBG_EXCEPTION_UNKNOWN;
        uint64_t pc = 0;
        bool has_pc = false;
        driver_api->readSmException(device, sm, &code, &pc, &has_pc);
        if (code != CUDBG_EXCEPTION_NONE &&
            !vector_append(exceptions, (struct api_exception){sm, code, has_pc ? pc : 0}))
            return fail_memory(error);
    }
    return true;
}

bool api_set_breakpoint(uint32_t device, uint64_t address, struct error *error)
{
    return CALL(setBreakpoint, device, address);
}

bool api_unset_breakpoint(uint32_t device, uint64_t address, struct error *error)
{
    return CALL(unsetBreakpoint, device, address);
}

bool api_write_core(const char *path, unsigned skipped, struct error *error)
{
    unsigned flags = (skipped & API_SKIP_GLOBAL ? CUDBG_COREDUMP_SKIP_GLOBAL_MEMORY : 0) |
                     (skipped & API_SKIP_SHARED ? CUDBG_COREDUMP_SKIP_SHARED_MEMORY : 0) |
                     (skipped & API_SKIP_LOCAL ? CUDBG_COREDUMP_SKIP_LOCAL_MEMORY : 0) |
                     (skipped & API_SKIP_CONSTANT ? CUDBG_COREDUMP_SKIP_CONSTBANK_MEMORY : 0);
    return CALL(generateCoredump, path, (CUDBGCoredumpGenerationFlags)flags);
}
