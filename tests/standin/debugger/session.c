/* Attaching and detaching, and the traps on the way. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "tests/standin/debugger/api.h"
#include "tests/standin/driver/handlers.h"
#include "tests/standin/inject.h"

#define DRIVER_PATIENCE (5 * SECOND) /* after which a wait for the GPU reports success */

enum {
    CAPABILITIES = 0xf,
    DESCRIPTORS_LEAKED = 4, /* by each attach */
    RESUME_TO_ATTACH = 1,
    RESUME_TO_DETACH = 3,
    NOTHING_TO_DETACH = 2,
    FIRST_REVISION_WITH_DESCRIPTOR = 167,
};

enum phase {
    DETACHED,
    REQUESTED, /* cudbgApiAttach has run */
    STUBBED,   /* initializeAttachStub too; cudbgIpcFlag is awaited */
    ATTACHED,
    LEAVING,  /* cudbgApiDetach has run */
    CLEANING, /* requestCleanupOnDetach too; the devices must run */
};

/* Clients write these without a lock, as they do the real driver's. */
STANDIN_EXPORT uint32_t cudbgIpcFlag;
STANDIN_EXPORT uint32_t cudbgRpcEnabled;
STANDIN_EXPORT uint32_t cudbgApiClientPid;
STANDIN_EXPORT uint32_t cudbgApiClientRevision;
STANDIN_EXPORT uint32_t cudbgSessionId;
STANDIN_EXPORT uint32_t cudbgDebuggerInitialized;
STANDIN_EXPORT uint32_t cudbgDebuggerCapabilities;
STANDIN_EXPORT uint32_t cudbgAttachHandlerAvailable;
STANDIN_EXPORT uint32_t cudbgResumeForAttachDetach;
STANDIN_EXPORT uint32_t cudbgEnableLaunchBlocking;
STANDIN_EXPORT uint64_t cudbgReportedDriverInternalErrorCode;
STANDIN_EXPORT int32_t cudbgInitiateDebuggerAttachProcedureFd = -1;

static enum phase phase;
static bool initialized;
static bool touched;
static bool attach_ignored;
static bool deaf_to_job; /* from requestCleanupOnDetach until finalize */
static bool library_destroyed;
static bool stale_context; /* one that a debugger knew was destroyed behind its back */

__attribute__((no_sanitize("thread"), noinline)) static uint32_t peek(const uint32_t *global)
{
    return *(const volatile uint32_t *)global;
}

__attribute__((no_sanitize("thread"), noinline)) static void poke(uint32_t *global, uint32_t value)
{
    *(volatile uint32_t *)global = value;
}

__attribute__((constructor)) static void admit_other_debugger(void)
{
    if (!getenv("STANDIN_OTHER_DEBUGGER"))
        return;
    cudbgApiClientPid = (uint32_t)getppid();
    cudbgIpcFlag = 1;
    cudbgDebuggerInitialized = 1;
}

struct api_version session_version(void)
{
    const char *text = getenv("STANDIN_API_VERSION");
    char *next = (char *)(text ? text : "13.0.163");
    uint32_t parts[3];
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        parts[index] = (uint32_t)strtoul(next, &next, 0);
        next += *next == '.';
    }
    return (struct api_version){parts[0], parts[1], parts[2]};
}

bool session_attached(void)
{
    return phase >= ATTACHED;
}

bool session_ever_attached(void)
{
    return model.attaches > 0 || phase >= STUBBED;
}

bool session_initialized(void)
{
    return initialized;
}

bool session_touched(void)
{
    return touched;
}

void session_touch(void)
{
    if (library_destroyed)
        misuse("the debugger API is used after its library's destructors have run");
    touched = true;
}

static uint32_t count_contexts(uint32_t device)
{
    uint32_t count = 0;
    model_each(struct context, context, OBJECT_CONTEXT) count +=
        device == DEVICE_LIMIT || context->device == device;
    return count;
}

void session_contexts_changed(const struct context *context)
{
    poke(&cudbgAttachHandlerAvailable, count_contexts(DEVICE_LIMIT));
    if (!context->object.destroyed)
        return;
    stale_context |= context->debugged && !session_attached();
    model.devices[context->device].fault = STANDIN_FAULT_NONE;
}

void session_context_ending(const struct context *context)
{
    const struct device *device = &model.devices[context->device];
    if (device->suspended && !device->halted)
        misuse("a context's destruction begins while the debugger has its GPU suspended");
}

void session_context_switched(void)
{
    if (deaf_to_job && peek(&cudbgIpcFlag))
        misuse("a context is made current during a detach, with cudbgIpcFlag still set");
}

void session_check_exit(void)
{
    if (phase >= STUBBED)
        misuse("the job exits while a debugger is attached");
    if (stale_context)
        misuse("the job exits after a debugged context was destroyed while detached");
}

static void request_attach(const char *way)
{
    session_touch();
    attach_ignored = inject(way, 1);
    if (attach_ignored)
        return;
    if (inject("attachRefused", 1)) {
        __atomic_store_n(&cudbgReportedDriverInternalErrorCode, CUDBG_ERROR_ATTACH_NOT_POSSIBLE,
                         __ATOMIC_SEQ_CST);
        return;
    }
    if (phase > REQUESTED)
        misuse("a debugger attaches twice");
    if (stale_context)
        misuse("a debugger attaches after a debugged context was destroyed while detached");
    if (peek(&cudbgApiClientPid) != (uint32_t)getpid() ||
        !(peek(&cudbgDebuggerCapabilities) & CUDBG_DEBUGGER_CAPABILITY_LAZY_FUNCTION_LOADING))
        misuse("a debugger attaches without setting its pid and capabilities");
    while (model.blocked_threads > 0)
        model_wait();
    bool possible = count_contexts(DEVICE_LIMIT) > 0;
    poke(&cudbgResumeForAttachDetach, possible ? RESUME_TO_ATTACH : 0);
    poke(&cudbgDebuggerInitialized, possible);
    phase = possible ? REQUESTED : DETACHED;
}

STANDIN_EXPORT void cudbgApiAttach(void)
{
    LOCKED(&model.lock);
    request_attach("cudbgApiAttach");
}

STANDIN_EXPORT void cudbgApiInit(uint32_t arg)
{
    misuse("cudbgApiInit(%u) attaches before the first context: the job would crash at exit", arg);
}

static void *serve_descriptor(void *descriptor)
{
    char byte;
    while (read((int)(intptr_t)descriptor, &byte, 1) == 1) {
        LOCKED(&model.lock);
        request_attach("attachDescriptor");
    }
    return NULL;
}

void session_start(void)
{
    int ends[2];
    if (session_version().revision < FIRST_REVISION_WITH_DESCRIPTOR || pipe2(ends, O_CLOEXEC) != 0)
        return;
    cudbgInitiateDebuggerAttachProcedureFd = ends[1];
    model_spawn(serve_descriptor, (void *)(intptr_t)ends[0]);
}

CUDBGResult api_initialize(void)
{
    if (initialized || attach_ignored)
        return CUDBG_ERROR_INITIALIZATION_FAILURE;
    if (!model.initialized) {
        /* The real one initializes the driver, and so can come back into a cuInit hook. */
        int (*initialize_driver)(unsigned) = dlsym(RTLD_DEFAULT, "cuInit");
        pthread_mutex_unlock(&model.lock);
        if (initialize_driver)
            initialize_driver(0);
        pthread_mutex_lock(&model.lock);
        driver_initialize();
    }
    initialized = true;
    return CUDBG_SUCCESS;
}

/* Stands for the destructors of the debugger's library, which the first attach registers. */
static void destroy_library(void)
{
    if (model.forked)
        return;
    LOCKED(&model.lock);
    library_destroyed = true;
}

static void *complete_attach(void *unused)
{
    for (;;) {
        clock_sleep(MILLISECOND);
        LOCKED(&model.lock);
        if (phase != STUBBED)
            return unused;
        if (!peek(&cudbgIpcFlag) || model.blocked_threads > 0)
            continue;
        bool failed = inject("attachComplete", 1);
        if (phase != STUBBED)
            return unused;
        phase = ATTACHED;
        if (model.attaches++ == 0)
            atexit(destroy_library);
        if (failed)
            events_send(CUDBG_EVENT_INTERNAL_ERROR);
        else
            events_describe_job();
        return unused;
    }
}

CUDBGResult api_initialize_attach_stub(void)
{
    if (phase != REQUESTED)
        return CUDBG_ERROR_ATTACH_NOT_POSSIBLE;
    for (int count = 0; count < DESCRIPTORS_LEAKED; count++)
        if (eventfd(0, EFD_CLOEXEC) < 0)
            misuse("a debugger attaches with no descriptors left");
    phase = STUBBED;
    if (profiler_started())
        fputs("Could not find CUDA Debugger back-end\n", stderr);
    else
        model_spawn(complete_attach, NULL);
    return CUDBG_SUCCESS;
}

CUDBGResult api_clear_attach_state(void)
{
    return CUDBG_SUCCESS;
}

STANDIN_EXPORT void cudbgApiDetach(void)
{
    LOCKED(&model.lock);
    inject("cudbgApiDetach", 0);
    poke(&cudbgResumeForAttachDetach,
         count_contexts(DEVICE_LIMIT) > 0 ? RESUME_TO_DETACH : NOTHING_TO_DETACH);
    phase = session_attached() ? LEAVING : DETACHED;
}

/* With no context left, the event never comes. */
static void complete_detach(void)
{
    for (uint32_t device = 0; device < model.device_count; device++)
        if (model.devices[device].suspended)
            return;
    if (phase != CLEANING || count_contexts(DEVICE_LIMIT) == 0)
        return;
    phase = DETACHED;
    if (!inject("detachComplete", 1))
        events_send(CUDBG_EVENT_DETACH_COMPLETE);
}

CUDBGResult api_request_cleanup(uint32_t resume_flag)
{
    if (phase == ATTACHED || resume_flag != peek(&cudbgResumeForAttachDetach))
        misuse("requestCleanupOnDetach does not follow cudbgApiDetach with its flag");
    if (phase == LEAVING)
        phase = CLEANING;
    deaf_to_job = true;
    complete_detach();
    return CUDBG_SUCCESS;
}

CUDBGResult api_finalize(void)
{
    if (phase == ATTACHED)
        misuse("the debugger API is finalized without a detach");
    phase = DETACHED;
    initialized = false;
    deaf_to_job = false;
    events_reset();
    return CUDBG_SUCCESS;
}

CUDBGResult api_capabilities(CUDBGCapabilityFlags *capabilities)
{
    *capabilities = (CUDBGCapabilityFlags)CAPABILITIES;
    return CUDBG_SUCCESS;
}

CUDBGResult api_suspend(uint32_t device)
{
    if (model.devices[device].suspended || count_contexts(device) == 0)
        return CUDBG_ERROR_SUSPENDED_DEVICE;
    if (!session_attached())
        return CUDBG_ERROR_UNINITIALIZED;
    if (inject("suspendWait", 1))
        clock_sleep(DRIVER_PATIENCE);
    model.devices[device].suspended = true;
    return CUDBG_SUCCESS;
}

void session_stop(const struct device *device, bool faulted)
{
    if (device->suspended)
        return;
    for (uint32_t index = 0; index < model.device_count; index++)
        model.devices[index].halted |= api_suspend(index) == CUDBG_SUCCESS;
    uint64_t mask = UINT64_C(1) << (device - model.devices);
    CUDBGEvent event = {.kind = CUDBG_EVENT_ALL_DEVICES_SUSPENDED};
    event.cases.allDevicesSuspended.brokenDevicesMask = faulted ? 0 : mask;
    event.cases.allDevicesSuspended.faultedDevicesMask = faulted ? mask : 0;
    if (!inject("stopEvent", 1))
        events_post(event);
}

/* Taking a warp past its breakpoint can time out. The GPU then stays halted, and no breakpoint
 * holds again. */
static bool fails_to_step_over(struct device *device)
{
    bool steps = false;
    vector_each (grid, &device->grids)
        vector_each (warp, &(*grid)->warps)
            steps |= warp->broken && grid_breakpoint_at(device, warp->pc);
    bool fails = steps && inject("stepOver", 1);
    device->deaf |= fails;
    if (fails)
        clock_sleep(DRIVER_PATIENCE);
    return fails;
}

CUDBGResult api_resume(uint32_t index)
{
    struct device *device = &model.devices[index];
    if (!device->suspended)
        return count_contexts(index) > 0 ? CUDBG_ERROR_RUNNING_DEVICE : CUDBG_SUCCESS;
    device->suspended = fails_to_step_over(device);
    device->halted = device->suspended;
    device->batch_spent = false;
    vector_each (grid, &device->grids)
        grid_resume(*grid);
    complete_detach();
    model_changed();
    return CUDBG_SUCCESS;
}

bool session_write_core(const char *path)
{
    const Elf64_Ehdr header = {.e_ident = ELFMAG, .e_type = ET_CORE, .e_machine = EM_CUDA};
    SCOPED_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    return file >= 0 && write(file, &header, sizeof header) == sizeof header;
}
