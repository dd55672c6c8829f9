/* Of api.h: the library, attaching, detaching and events. */
#include "agent/gpu/api.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/gpu/api_table.h"
#include "agent/runtime/driver.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/scope.h"

#define DEBUGGER_LIBRARY "libcudadebugger.so.1"
#define ATTACH_PATIENCE (10 * SECOND)
#define RETRY_PATIENCE (2 * SECOND) /* the program's calls are held back for longer than this */
#define RETRY_INTERVAL (20 * MILLISECOND)

enum {
    OLDEST_VERSION = VERSION(12, 5),
    NAME_SIZE = 256,
    EVENT_HEADROOM = 1024, /* a newer driver's events may be larger than this header's */
};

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

static atomic_int event_wakeup = -1;

bool api_is_at_least(uint32_t major, uint32_t minor)
{
    return VERSION(version.major, version.minor) >= VERSION(major, minor);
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
    if (!api_succeeded(exported.get_version(&version.major, &version.minor, &version.revision),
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
    if (!api_succeeded(
            exported.get_api(version.major, version.minor, version.revision, &driver_api),
            "cudbgGetAPI", error) ||
        !CALL(setNotifyNewEventCallback, (void *)notify))
        return false;
    CUDBGResult result = driver_api->initialize();
    while (!is_initialized(result) && waits_to_retry(deadline))
        result = driver_api->initialize();
    return is_initialized(result) || api_succeeded(result, "initialize", error);
}

bool api_check(struct error *error)
{
    introduce();
    return initialize(0, error) && api_succeeded(driver_api->finalize(), "finalize", error);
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
    return api_succeeded(CUDBG_ERROR_ATTACH_NOT_POSSIBLE, "cudbgApiAttach", error);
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
    if (!api_succeeded(driver_api->initializeAttachStub(), "initializeAttachStub", error)) {
        *exported.initialized = 0;
        driver_api->finalize();
        return false;
    }
    /* Launch events are of no use here, and double what a launch costs. */
    driver_api->setKernelLaunchNotificationMode(CUDBG_KNL_LAUNCH_NOTIFY_DEFER);
    *exported.ipc_flag = 1;
    *replays = *exported.resume_needed != 0;
    return true;
}

bool api_begin_detach(struct error *error)
{
    bool cleared = api_succeeded(driver_api->clearAttachState(), "clearAttachState", error);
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
    driver_api->finalize();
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
    CUDBGResult result = driver_api->getNextEvent(
        synchronous ? CUDBG_EVENT_QUEUE_TYPE_SYNC : CUDBG_EVENT_QUEUE_TYPE_ASYNC, &raw.event);
    *found = result == CUDBG_SUCCESS && raw.event.kind != CUDBG_EVENT_INVALID;
    if (*found)
        *event = translate(&raw.event);
    return result == CUDBG_ERROR_NO_EVENT_AVAILABLE || api_succeeded(result, "getNextEvent", error);
}

bool api_acknowledge(struct error *error)
{
    return api_succeeded(driver_api->acknowledgeSyncEvents(), "acknowledgeSyncEvents", error);
}
