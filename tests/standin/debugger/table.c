/* The debugger API's table of functions, with the checks that they share. */
#include <stdio.h>
#include <string.h>

#include "tests/standin/calls.h"
#include "tests/standin/debugger/api.h"
#include "tests/standin/inject.h"

/* Each need includes those before it. */
enum need {
    NEED_NOTHING,
    NEED_SESSION,
    NEED_DEVICE,    /* its first argument is a device */
    NEED_SUSPENDED, /* which is suspended */
    NEED_WARP,      /* then an SM and a slot that hold a warp */
    NEED_LANE,      /* then one of its lanes */
};

enum {
    TABLE_SLOTS = 256, /* more than any header has */
};

/* Later headers give the plain names to new slots; these are the slots that driver 580 has. */
#if CUDBG_API_VERSION_REVISION >= 167
#define SET_CALLBACK setNotifyNewEventCallback41
#else
#define SET_CALLBACK setNotifyNewEventCallback
#endif
#if CUDBG_API_VERSION_REVISION >= 172
#define READ_REGISTERS readRegisterRange60
#define RUN_UNTIL resumeWarpsUntilPC60
#else
#define READ_REGISTERS readRegisterRange
#define RUN_UNTIL resumeWarpsUntilPC
#endif

#define SAME(ROW, member, need, handler) ROW(member, member, need, handler)
#define MEMBERS(ROW)                                                                 \
    SAME(ROW, initialize, NOTHING, api_initialize)                                   \
    SAME(ROW, finalize, SESSION, api_finalize)                                       \
    ROW(SET_CALLBACK, setNotifyNewEventCallback, NOTHING, api_set_callback)          \
    SAME(ROW, getSupportedDebuggerCapabilities, NOTHING, api_capabilities)           \
    SAME(ROW, initializeAttachStub, SESSION, api_initialize_attach_stub)             \
    SAME(ROW, clearAttachState, SESSION, api_clear_attach_state)                     \
    SAME(ROW, requestCleanupOnDetach, SESSION, api_request_cleanup)                  \
    SAME(ROW, getNextEvent, SESSION, api_next_event)                                 \
    SAME(ROW, acknowledgeSyncEvents, SESSION, api_acknowledge)                       \
    SAME(ROW, setKernelLaunchNotificationMode, SESSION, api_set_launch_notification) \
    SAME(ROW, getNumDevices, SESSION, api_device_count)                              \
    SAME(ROW, generateCoredump, SESSION, api_core)                                   \
    SAME(ROW, readGlobalMemory, SESSION, api_read_global)                            \
    SAME(ROW, writeGlobalMemory, SESSION, api_write_global)                          \
    SAME(ROW, readPinnedMemory, SESSION, api_read_global)                            \
    SAME(ROW, writePinnedMemory, SESSION, api_write_global)                          \
    SAME(ROW, suspendDevice, DEVICE, api_suspend)                                    \
    SAME(ROW, resumeDevice, DEVICE, api_resume)                                      \
    SAME(ROW, getDeviceName, DEVICE, api_device_name)                                \
    SAME(ROW, getSmType, DEVICE, api_sm_type)                                        \
    SAME(ROW, getDevicePCIBusInfo, DEVICE, api_pci)                                  \
    SAME(ROW, getNumSMs, DEVICE, api_sm_count)                                       \
    SAME(ROW, getNumWarps, DEVICE, api_warp_count)                                   \
    SAME(ROW, getNumLanes, DEVICE, api_lane_count)                                   \
    SAME(ROW, getNumRegisters, DEVICE, api_register_count)                           \
    SAME(ROW, getNumUniformRegisters, DEVICE, api_uniform_register_count)            \
    SAME(ROW, getNumPredicates, DEVICE, api_predicate_count)                         \
    SAME(ROW, getNumUniformPredicates, DEVICE, api_predicate_count)                  \
    SAME(ROW, getElfImageByHandle, DEVICE, api_image)                                \
    SAME(ROW, getLoadedFunctionInfo, DEVICE, api_loaded_functions)                   \
    SAME(ROW, setBreakpoint, DEVICE, api_set_breakpoint)                             \
    SAME(ROW, unsetBreakpoint, DEVICE, api_unset_breakpoint)                         \
    SAME(ROW, getGridInfo, DEVICE, api_grid)                                         \
    SAME(ROW, getConstBankAddress, DEVICE, api_constant_bank)                        \
    SAME(ROW, readCodeMemory, DEVICE, api_read_code)                                 \
    SAME(ROW, readDeviceExceptionState, DEVICE, api_exception_mask)                  \
    SAME(ROW, readSmException, DEVICE, api_sm_exception)                             \
    SAME(ROW, getDeviceInfoSizes, DEVICE, api_batch_sizes)                           \
    SAME(ROW, getDeviceInfo, SUSPENDED, api_batch)                                   \
    SAME(ROW, readValidWarps, SUSPENDED, api_valid_warps)                            \
    SAME(ROW, readBrokenWarps, SUSPENDED, api_broken_warps)                          \
    ROW(RUN_UNTIL, resumeWarpsUntilPC, SUSPENDED, api_run_until)                     \
    SAME(ROW, readWarpState, WARP, api_warp_state)                                   \
    SAME(ROW, readWarpResources, WARP, api_warp_resources)                           \
    SAME(ROW, singleStepWarp, WARP, api_step)                                        \
    SAME(ROW, readUniformRegisterRange, WARP, api_read_uniform_registers)            \
    SAME(ROW, writeUniformRegister, WARP, api_write_uniform_register)                \
    SAME(ROW, readUniformPredicates, WARP, api_read_uniform_predicates)              \
    SAME(ROW, writeUniformPredicates, WARP, api_write_uniform_predicates)            \
    SAME(ROW, readSharedMemory, WARP, api_read_shared)                               \
    SAME(ROW, writeSharedMemory, WARP, api_write_shared)                             \
    SAME(ROW, readParamMemory, WARP, api_read_parameters)                            \
    SAME(ROW, writeParamMemory, WARP, api_write_parameters)                          \
    SAME(ROW, readAllVirtualReturnAddresses, LANE, api_callers)                      \
    ROW(READ_REGISTERS, readRegisterRange, LANE, api_read_registers)                 \
    SAME(ROW, writeRegister, LANE, api_write_register)                               \
    SAME(ROW, readPredicates, LANE, api_read_predicates)                             \
    SAME(ROW, writePredicates, LANE, api_write_predicates)                           \
    SAME(ROW, readLocalMemory, LANE, api_read_local)                                 \
    SAME(ROW, writeLocalMemory, LANE, api_write_local)                               \
    SAME(ROW, readGenericMemory, LANE, api_read_generic)                             \
    SAME(ROW, writeGenericMemory, LANE, api_write_generic)

static CUDBGResult check_and_call(enum need need, any_function *handler, uintptr_t *arguments)
{
    uint32_t device = (uint32_t)arguments[0];
    if (need >= NEED_SESSION && !session_initialized())
        return CUDBG_ERROR_UNINITIALIZED;
    if (need >= NEED_DEVICE && device >= model.device_count)
        return CUDBG_ERROR_INVALID_DEVICE;
    if (need >= NEED_SUSPENDED && !model.devices[device].suspended)
        return CUDBG_ERROR_RUNNING_DEVICE;
    if (need < NEED_WARP)
        return (CUDBGResult)call_with(handler, arguments);
    struct warp *warp =
        grid_warp_at(&model.devices[device], (uint32_t)arguments[1], (uint32_t)arguments[2]);
    if (!warp)
        return CUDBG_ERROR_INVALID_WARP;
    uint32_t lane = (uint32_t)arguments[3];
    if (need >= NEED_LANE && (lane >= WARP_LANES || !(warp->valid_lanes >> lane & 1)))
        return CUDBG_ERROR_INVALID_LANE;
    arguments[2] = (uintptr_t)warp;
    return (CUDBGResult)call_with(handler, &arguments[2]);
}

static int dispatch(const char *name, enum need need, any_function *handler, uintptr_t *arguments)
{
    static uint32_t owner;
    static bool in_call;
    LOCKED(&model.lock);
    if (in_call || (session_initialized() && owner != model_thread()))
        misuse("%s is called from a second thread", name);
    session_touch();
    owner = model_thread();
    in_call = true;
    int result = inject(name, CUDBG_ERROR_INTERNAL);
    if (!result)
        result = (int)check_and_call(need, handler, arguments);
    in_call = false;
    return result;
}

#define DEFINE(member, name, need, handler)                                        \
    static int call_##name(CALL_PARAMETERS)                                        \
    {                                                                              \
        uintptr_t arguments[CALL_ARGUMENT_LIMIT + 2] = {CALL_ARGUMENTS};           \
        return dispatch(#name, NEED_##need, (any_function *)(handler), arguments); \
    }

MEMBERS(DEFINE)

static void call_unknown(void)
{
    misuse("a debugger function that is not in the stand-in's table is called");
}

static const void *table(void)
{
    static any_function *slots[TABLE_SLOTS];
    if (slots[0])
        return slots;
    for (size_t slot = 0; slot < TABLE_SLOTS; slot++)
        slots[slot] = call_unknown;
#define FILL(member, name, need, handler) \
    slots[offsetof(struct CUDBGAPI_st, member) / sizeof *slots] = (any_function *)call_##name;
    MEMBERS(FILL)
    return slots;
}

STANDIN_EXPORT CUDBGResult cudbgGetAPIVersion(uint32_t *major, uint32_t *minor, uint32_t *rev)
{
    LOCKED(&model.lock);
    session_touch();
    struct api_version version = session_version();
    *major = version.major;
    *minor = version.minor;
    *rev = version.revision;
    return (CUDBGResult)inject("cudbgGetAPIVersion", CUDBG_ERROR_INTERNAL);
}

STANDIN_EXPORT CUDBGResult cudbgGetAPI(uint32_t major, uint32_t minor, uint32_t rev, CUDBGAPI *api)
{
    LOCKED(&model.lock);
    session_touch();
    int failure = inject("cudbgGetAPI", CUDBG_ERROR_INTERNAL);
    if (failure)
        return (CUDBGResult)failure;
    struct api_version version = session_version();
    if (rev > version.revision || major > version.major ||
        (major == version.major && minor > version.minor))
        return CUDBG_ERROR_INCOMPATIBLE_API;
    *api = table();
    return CUDBG_SUCCESS;
}
