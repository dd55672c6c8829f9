/* The one file that includes cudadebugger.h. It implements api.h and gpu.h. */
#include "agent/gpu/api.h"

#include <cudadebugger.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/gpu/inventory.h"
#include "agent/gpu/turn.h"
#include "agent/runtime/driver.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"
#include "agent/stacks/memory.h"
#include "base/clock.h"
#include "base/scope.h"

/* The table only grows, but a newer form of a call takes over the older one's name. */
#define VERSION(major, minor) ((major)*100 + (minor))
#define HEADER_VERSION VERSION(CUDBG_API_VERSION_MAJOR, CUDBG_API_VERSION_MINOR)
#if HEADER_VERSION >= VERSION(13, 0)
#define setNotifyNewEventCallback setNotifyNewEventCallback41
#endif
#if HEADER_VERSION >= VERSION(13, 2)
#define resumeWarpsUntilPC resumeWarpsUntilPC60
#define readRegisterRange readRegisterRange60
#endif

#define DEBUGGER_LIBRARY "libcudadebugger.so.1"
#define ATTACH_PATIENCE (10 * SECOND)
#define RETRY_PATIENCE (2 * SECOND) /* the program's calls are held back for longer than this */
#define RETRY_INTERVAL (20 * MILLISECOND)

enum {
    OLDEST_VERSION = VERSION(12, 5),
    NAME_SIZE = 256,
    PREDICATE_LIMIT = 32,
    WORD_BITS = 64,
    BANK_SHIFT = 32,
    EVENT_HEADROOM = 1024, /* a newer driver's events may be larger than this header's */
};

_Static_assert(sizeof(struct batch_layout) == sizeof(CUDBGDeviceInfoSizes), "layout of the batch");

#define EXPORTED_WORDS(X)                        \
    X(ipc_flag, cudbgIpcFlag)                    \
    X(client_pid, cudbgApiClientPid)             \
    X(client_revision, cudbgApiClientRevision)   \
    X(session, cudbgSessionId)                   \
    X(initialized, cudbgDebuggerInitialized)     \
    X(contexts, cudbgAttachHandlerAvailable)     \
    X(resume_needed, cudbgResumeForAttachDetach) \
    X(capabilities, cudbgDebuggerCapabilities)

static struct {
#define WORD_MEMBER(member, symbol) _Atomic uint32_t *member;
    EXPORTED_WORDS(WORD_MEMBER)
    _Atomic int32_t *attach_descriptor; /* in newer drivers */
    _Atomic uint64_t *reported_error;   /* may be NULL */
    CUDBGResult (*get_version)(uint32_t *, uint32_t *, uint32_t *);
    CUDBGResult (*get_api)(uint32_t, uint32_t, uint32_t, CUDBGAPI *);
    void (*attach)(void);
    void (*detach)(void);
} exported;

static struct {
    uint32_t major;
    uint32_t minor;
    uint32_t revision;
    const char *_Atomic text;
} version;

static CUDBGAPI api;
static uint64_t spent_batches; /* bit n: device n was read or stepped since its last resume */
static atomic_int event_wakeup = -1;

static bool succeeded(CUDBGResult result, const char *name, struct error *error)
{
    return result == CUDBG_SUCCESS ||
           fail(error, ERROR_DRIVER, "%s failed with %s", name, cudbgGetErrorString(result));
}

/* Both need `error` in scope. */
#define CALL(name, ...) succeeded(api->name(__VA_ARGS__), #name, error)
#define CALL_ON_LANE(name, ...) \
    CALL(name, thread.device, thread.sm, thread.slot, thread.lane, __VA_ARGS__)
#define CALL_ON_WARP(name, ...) CALL(name, thread.device, thread.sm, thread.slot, __VA_ARGS__)

static bool driver_has(uint32_t major, uint32_t minor)
{
    return VERSION(version.major, version.minor) >= VERSION(major, minor);
}

static struct dim3 dim3_of(CuDim3 value)
{
    return (struct dim3){value.x, value.y, value.z};
}

static void *require(const char *symbol, const char **missing)
{
    void *address = driver_symbol(symbol);
    if (!address)
        *missing = symbol;
    return address;
}

bool api_load(struct error *error)
{
    const char *missing = NULL;
#define LOAD_WORD(member, symbol) exported.member = require(#symbol, &missing);
    EXPORTED_WORDS(LOAD_WORD)
    exported.get_version = require("cudbgGetAPIVersion", &missing);
    exported.get_api = require("cudbgGetAPI", &missing);
    exported.detach = require("cudbgApiDetach", &missing);
    exported.attach_descriptor = driver_symbol("cudbgInitiateDebuggerAttachProcedureFd");
    exported.reported_error = driver_symbol("cudbgReportedDriverInternalErrorCode");
    exported.attach = driver_symbol("cudbgApiAttach");
    if (!exported.attach && !exported.attach_descriptor)
        missing = "cudbgApiAttach";
    return !missing ||
           fail(error, ERROR_UNAVAILABLE, "this driver has no debugger API (%s lacks %s)",
                DRIVER_LIBRARY, missing);
}

static bool read_version(struct error *error)
{
    static char text[NAME_SIZE];
    /* The reference is kept: the driver is about to load it too. */
    if (!dlopen(DEBUGGER_LIBRARY, RTLD_LAZY))
        return fail(error, ERROR_UNAVAILABLE, "the driver's %s is missing (%s)", DEBUGGER_LIBRARY,
                    dlerror());
    if (!succeeded(exported.get_version(&version.major, &version.minor, &version.revision),
                   "cudbgGetAPIVersion", error))
        return false;
    (void)snprintf(text, sizeof text, "%u.%u.%u", version.major, version.minor, version.revision);
    version.text = text;
    return true;
}

bool api_probe(struct error *error)
{
    uint32_t client = *exported.client_pid;
    if (*exported.ipc_flag || (client && client != (uint32_t)getpid()))
        return fail(error, ERROR_UNAVAILABLE, "another debugger is attached to this process");
    if (!version.text && !read_version(error))
        return false;
    return VERSION(version.major, version.minor) >= OLDEST_VERSION ||
           fail(error, ERROR_UNAVAILABLE,
                "debugger API version %s is unsupported: it takes 12.5 (driver 555) or later",
                version.text);
}

const char *api_version(void)
{
    return version.text;
}

bool api_has_context(void)
{
    return exported.contexts && *exported.contexts != 0;
}

static void notify(void *unused)
{
    (void)unused;
    if (event_wakeup >= 0)
        wakeup_send(event_wakeup);
}

static void introduce(void)
{
    *exported.client_pid = (uint32_t)getpid();
    *exported.client_revision = version.revision;
    *exported.session = 0;
}

static bool waits_to_retry(int64_t deadline)
{
    if (clock_now() >= deadline)
        return false;
    clock_sleep(RETRY_INTERVAL);
    return true;
}

static bool is_initialized(CUDBGResult result)
{
    /* A GPU that also drives a display cannot be debugged, but the others can. */
    return result == CUDBG_SUCCESS || result == CUDBG_ERROR_SOME_DEVICES_WATCHDOGGED;
}

/* The driver's side of an attach may still be starting, so it is asked until `deadline`. */
static bool initialize(int64_t deadline, struct error *error)
{
    if (!succeeded(exported.get_api(version.major, version.minor, version.revision, &api),
                   "cudbgGetAPI", error) ||
        !CALL(setNotifyNewEventCallback, (void *)notify))
        return false;
    CUDBGResult result = api->initialize();
    while (!is_initialized(result) && waits_to_retry(deadline))
        result = api->initialize();
    return is_initialized(result) || succeeded(result, "initialize", error);
}

bool api_check(struct error *error)
{
    introduce();
    return initialize(0, error) && succeeded(api->finalize(), "finalize", error);
}

static bool request_through_descriptor(struct error *error)
{
    int descriptor = exported.attach_descriptor ? *exported.attach_descriptor : -1;
    if (descriptor < 0)
        return fail(error, ERROR_DRIVER, "the driver offers no way to attach");
    if (write(descriptor, "", 1) != 1)
        return fail_errno(error, ERROR_DRIVER, "cannot ask the driver for an attach");
    /* The driver signals the end by calling a function, which only a ptrace debugger sees. */
    for (int64_t deadline = clock_now() + ATTACH_PATIENCE; !*exported.initialized;) {
        if (clock_now() > deadline)
            return fail(error, ERROR_DRIVER, "the driver did not answer the request to attach");
        clock_sleep(MILLISECOND);
    }
    return true;
}

/* The driver says this both when it cannot be attached to, and while a thread holds a lock that the
 * attach needs. The word is cleared so that it speaks of the next try alone. */
static bool was_refused(void)
{
    if (!exported.reported_error || *exported.initialized ||
        (uint32_t)*exported.reported_error != CUDBG_ERROR_ATTACH_NOT_POSSIBLE)
        return false;
    *exported.reported_error = 0;
    return true;
}

static bool request_directly(int64_t deadline, struct error *error)
{
    do {
        exported.attach();
        if (!was_refused())
            return true;
    } while (waits_to_retry(deadline));
    return succeeded(CUDBG_ERROR_ATTACH_NOT_POSSIBLE, "cudbgApiAttach", error);
}

static int64_t retry_deadline(int64_t deadline)
{
    int64_t limit = clock_now() + RETRY_PATIENCE;
    return MINIMUM(deadline, limit);
}

/* The direct call is the way proven on hardware. The descriptor exists because an outside debugger
 * cannot make that call safely, and serves where the call is gone or no longer works. */
static bool enter(int64_t deadline, struct error *error)
{
    if (exported.attach) {
        int64_t until = retry_deadline(deadline);
        if (request_directly(until, error) && initialize(until, error))
            return true;
        if (!exported.attach_descriptor || *exported.attach_descriptor < 0)
            return false;
    }
    return request_through_descriptor(error) && initialize(retry_deadline(deadline), error);
}

bool api_attach(int wakeup, int64_t deadline, bool *replays, struct error *error)
{
    event_wakeup = wakeup;
    introduce();
    *exported.capabilities = CUDBG_DEBUGGER_CAPABILITY_LAZY_FUNCTION_LOADING |
                             CUDBG_DEBUGGER_CAPABILITY_SUSPEND_EVENTS |
                             CUDBG_DEBUGGER_CAPABILITY_REPORT_EXCEPTIONS_IN_EXITED_WARPS |
                             CUDBG_DEBUGGER_CAPABILITY_NO_CONTEXT_PUSH_POP_EVENTS;
    if (!enter(deadline, error)) {
        *exported.initialized = 0;
        return false;
    }
    if (!succeeded(api->initializeAttachStub(), "initializeAttachStub", error)) {
        *exported.initialized = 0;
        api->finalize();
        return false;
    }
    /* Launch events are of no use here, and double what a launch costs. */
    api->setKernelLaunchNotificationMode(CUDBG_KNL_LAUNCH_NOTIFY_DEFER);
    *exported.ipc_flag = 1;
    *replays = *exported.resume_needed != 0;
    return true;
}

bool api_begin_detach(struct error *error)
{
    bool cleared = succeeded(api->clearAttachState(), "clearAttachState", error);
    exported.detach();
    /* While this is set, a thread that sets its context waits for a reply, which after the next
     * call never comes. */
    *exported.ipc_flag = 0;
    bool requested = CALL(requestCleanupOnDetach, *exported.resume_needed);
    *exported.initialized = 0;
    return cleared && requested;
}

void api_end_detach(void)
{
    api->finalize();
}

static struct api_event translate(const CUDBGEvent *event)
{
#define FROM(name) .device = event->cases.name.dev, .context = event->cases.name.context
    switch (event->kind) {
    case CUDBG_EVENT_CTX_CREATE:
        return (struct api_event){API_EVENT_CONTEXT_CREATED, FROM(contextCreate)};
    case CUDBG_EVENT_CTX_DESTROY:
        return (struct api_event){API_EVENT_CONTEXT_DESTROYED, FROM(contextDestroy)};
    case CUDBG_EVENT_ELF_IMAGE_LOADED:
        return (struct api_event){API_EVENT_IMAGE_LOADED,
                                  FROM(elfImageLoaded),
                                  .module = event->cases.elfImageLoaded.module,
                                  .handle = event->cases.elfImageLoaded.handle,
                                  .size = event->cases.elfImageLoaded.size,
                                  .system = event->cases.elfImageLoaded.properties &
                                            CUDBG_ELF_IMAGE_PROPERTIES_SYSTEM};
    case CUDBG_EVENT_ELF_IMAGE_UNLOADED:
        return (struct api_event){API_EVENT_IMAGE_UNLOADED, FROM(elfImageUnloaded),
                                  .module = event->cases.elfImageUnloaded.module};
    case CUDBG_EVENT_FUNCTIONS_LOADED:
        return (struct api_event){API_EVENT_FUNCTIONS_LOADED, FROM(functionsLoaded),
                                  .module = event->cases.functionsLoaded.module};
    case CUDBG_EVENT_ALL_DEVICES_SUSPENDED:
        return (struct api_event){.kind = API_EVENT_SUSPENDED};
    case CUDBG_EVENT_ATTACH_COMPLETE:
        return (struct api_event){.kind = API_EVENT_ATTACHED};
    case CUDBG_EVENT_DETACH_COMPLETE:
        return (struct api_event){.kind = API_EVENT_DETACHED};
    case CUDBG_EVENT_INTERNAL_ERROR:
        return (struct api_event){.kind = API_EVENT_INTERNAL_ERROR,
                                  .error =
                                      cudbgGetErrorString(event->cases.internalError.errorType)};
    case CUDBG_EVENT_TIMEOUT:
        return (struct api_event){.kind = API_EVENT_TIMEOUT};
    default:
        return (struct api_event){.kind = API_EVENT_OTHER};
    }
}

bool api_next_event(bool synchronous, struct api_event *event, bool *found, struct error *error)
{
    union {
        CUDBGEvent event;
        char headroom[EVENT_HEADROOM];
    } raw = {0};
    CUDBGResult result = api->getNextEvent(
        synchronous ? CUDBG_EVENT_QUEUE_TYPE_SYNC : CUDBG_EVENT_QUEUE_TYPE_ASYNC, &raw.event);
    *found = result == CUDBG_SUCCESS && raw.event.kind != CUDBG_EVENT_INVALID;
    if (*found)
        *event = translate(&raw.event);
    return result == CUDBG_ERROR_NO_EVENT_AVAILABLE || succeeded(result, "getNextEvent", error);
}

bool api_acknowledge(struct error *error)
{
    return succeeded(api->acknowledgeSyncEvents(), "acknowledgeSyncEvents", error);
}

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
    api->getDeviceName(index, name, sizeof name - 1);
    api->getDevicePCIBusInfo(index, &found.pci_bus, &found.pci_device);
    found.name = strdup(name);
    found.architecture = (uint32_t)strtoul(type + strcspn(type, "0123456789"), NULL, 10);
    *device = found;
    return true;
}

static int64_t take_turn(uint32_t device, bool has_context)
{
    uint32_t bus = 0;
    uint32_t slot = 0;
    if (has_context && api->getDevicePCIBusInfo(device, &bus, &slot) == CUDBG_SUCCESS) {
        const struct snapshot_device *known = inventory_find(device, bus, slot);
        turn_await(known ? known->pci_domain : 0, bus, slot);
    }
    return clock_now();
}

#define TAKE_TURN(...) SCOPED(turn_end) const int64_t began_ = take_turn(__VA_ARGS__)

bool api_suspend(uint32_t device, bool has_context, struct error *error)
{
    TAKE_TURN(device, has_context);
    CUDBGResult result = api->suspendDevice(device);
    return result == CUDBG_ERROR_SUSPENDED_DEVICE || succeeded(result, "suspendDevice", error);
}

bool api_resume(uint32_t device, bool has_context, struct error *error)
{
    TAKE_TURN(device, has_context);
    spent_batches &= ~(UINT64_C(1) << device);
    CUDBGResult result = api->resumeDevice(device);
    return result == CUDBG_ERROR_RUNNING_DEVICE || succeeded(result, "resumeDevice", error);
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
    if (spent_batches >> device & 1)
        return read_warps_singly(device, warps, error);
    spent_batches |= UINT64_C(1) << device;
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

/* Here and for a warp, the older call fills in the start of the newer one's structure. */
bool api_read_grid(uint32_t device, uint64_t grid_id, struct api_grid *grid, struct error *error)
{
    CUDBGGridInfo info = {0};
    if (!(driver_has(12, 7) ? CALL(getGridInfo, device, grid_id, &info)
                            : CALL(getGridInfo120, device, grid_id, (void *)&info)))
        return false;
    *grid = (struct api_grid){info.context,           info.module,
                              info.functionEntry,     dim3_of(info.gridDim),
                              dim3_of(info.blockDim), dim3_of(info.clusterDim)};
    return true;
}

bool api_read_resources(struct gpu_thread thread, uint32_t *registers, uint32_t *shared_bytes,
                        struct error *error)
{
    CUDBGWarpResources resources;
    if (!driver_has(12, 8))
        return fail(error, ERROR_UNAVAILABLE, "this driver does not tell a warp's resources");
    if (!CALL_ON_WARP(readWarpResources, &resources))
        return false;
    *registers = resources.numRegisters;
    *shared_bytes = resources.sharedMemSize;
    return true;
}

bool api_constant_bank(uint32_t device, uint64_t grid_id, uint32_t bank, uint64_t *address,
                       uint32_t *size, struct error *error)
{
    return CALL(getConstBankAddress, device, grid_id, bank, address, size);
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
        api->readSmException(device, sm, &code, &pc, &has_pc);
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

bool gpu_read_warp(struct gpu_thread thread, struct gpu_warp *warp, struct error *error)
{
    CUDBGWarpState state = {0};
    CUDBGResult result =
        driver_has(12, 9)
            ? api->readWarpState(thread.device, thread.sm, thread.slot, &state)
            : api->readWarpState120(thread.device, thread.sm, thread.slot, (void *)&state);
    if (result != CUDBG_ERROR_INVALID_WARP && !succeeded(result, "readWarpState", error))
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
    if ((!api_read_resources(thread, &registers->count, &shared_bytes, NULL) &&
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
        return succeeded(result, name, error);
    /* With unified addressing, the two are the same. */
    uint64_t mapped = 0;
    if (api->getHostAddrFromDeviceAddr(device, address, &mapped) != CUDBG_SUCCESS || !mapped)
        mapped = address;
    SCOPED(memory_close) struct memory memory = {0};
    return (memory_open(&memory, (uint32_t)getpid()) &&
            memory_read(&memory, mapped, bytes, size)) ||
           succeeded(result, name, error);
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
        return finish_read(api->readGenericMemory(thread.device, thread.sm, thread.slot,
                                                  thread.lane, address, bytes, size),
                           "readGenericMemory", thread.device, address, bytes, size, error);
    case GPU_SPACE_CODE:
        return CALL(readCodeMemory, thread.device, address, bytes, size);
    case GPU_SPACE_CONSTANT:
    case GPU_SPACE_PARAMETER:
        return locate_constant(thread, &address, size, error) &&
               CALL(readGlobalMemory, address, bytes, size);
    default:
        return finish_read(api->readGlobalMemory(address, bytes, size), "readGlobalMemory",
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
    spent_batches |= UINT64_C(1) << thread.device;
    return CALL_ON_LANE(singleStepWarp, count, CUDBG_SINGLE_STEP_FLAGS_NO_STEP_OVER_WARP_BARRIERS,
                        &stepped);
}

bool gpu_run_until(struct gpu_thread thread, uint64_t slots, uint64_t pc, struct error *error)
{
    TAKE_TURN(thread.device, true);
    spent_batches |= UINT64_C(1) << thread.device;
    return CALL(resumeWarpsUntilPC, thread.device, thread.sm, slots, pc);
}
