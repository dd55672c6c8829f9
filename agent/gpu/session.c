#include "agent/gpu/session.h"

#include <stdatomic.h>

#include "agent/control/breakpoints.h"
#include "agent/gate/gate.h"
#include "agent/gate/quiet.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/modules.h"
#include "agent/gpu/readiness.h"
#include "agent/gpu/traps.h"
#include "agent/gpu/turn.h"
#include "agent/hooks/agent.h"
#include "agent/runtime/events.h"
#include "agent/runtime/log.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "cubin/demangle.h"

#define EVENT_INTERVAL (100 * MILLISECOND)
#define DETACH_PATIENCE (10 * SECOND)
#define RESUME_INTERVAL (10 * MILLISECOND)

enum {
    RESUME_ATTEMPTS = 5
};

struct session session;

static int wakeup = -1;
static void (*on_detached)(void);
static uint32_t device_count;
static bool completed; /* the attach or detach that is under way */
static _Atomic uint64_t attaches;
static int64_t suspended_since;
static int64_t time_suspended;
static gpu_warps warps;
static bool warps_read;

void session_init(int debugger_wakeup, void (*detached)(void))
{
    on_detached = detached;
    wakeup = debugger_wakeup;
}

static void publish_state(void)
{
    static const enum gate_state names[] = {GATE_STANDBY, GATE_ATTACHING, GATE_ATTACHED,
                                            GATE_ATTACHED, GATE_DETACHING};
    enum gate_state state = session.stopped ? GATE_STOPPED : names[session.state];
    bool changed = state != gate_state();
    gate_set_state(state, session.contexts.count != 0);
    if (!changed)
        return;
    json_object *event = json_object_new_object();
    json_set_text(event, "state", gate_state_name(state));
    events_publish("state", event);
}

static void enter(enum session_state state)
{
    session.state = state;
    if (state == SESSION_RUNNING)
        session.running_since = clock_now();
    publish_state();
}

void session_set_stopped(bool stopped)
{
    session.stopped = stopped;
    publish_state();
}

static void break_down(const char *reason)
{
    if (!session.broken)
        log_message("detaching, because the debugger API failed: %s", reason);
    session.broken = true;
}

uint64_t session_devices(void)
{
    uint64_t devices = 0;
    vector_each (context, &session.contexts)
        devices |= UINT64_C(1) << context->device % GPU_DEVICE_LIMIT;
    return devices;
}

static void unload(struct module *module)
{
    if (!module)
        return;
    breakpoints_leave_module(module);
    module_remove(module);
}

static void load(const struct api_event *event)
{
    unload(module_find(event->module));
    struct module *module = module_add(event);
    if (!module || session.state == SESSION_DETACHING)
        return;
    breakpoints_enter_module(module);
    /* Before the acknowledgement lets the program go on to launch it. */
    if (session.halt_at_modules && session.state == SESSION_RUNNING && !module->system) {
        session.loaded_module = module->id;
        session_suspend(NULL);
    }
}

static void load_functions(struct module *module)
{
    if (!module)
        return;
    module_changed(module);
    if (module->awaited && session.state != SESSION_DETACHING)
        breakpoints_enter_module(module);
}

static void destroy_context(uint64_t id)
{
    for (size_t i = modules.count; i-- > 0;) {
        if (modules.items[i]->context == id)
            unload(modules.items[i]);
    }
    for (size_t i = session.contexts.count; i-- > 0;) {
        if (session.contexts.items[i].id == id)
            vector_remove(&session.contexts, &session.contexts.items[i]);
    }
    session_warps_moved();
}

static void handle(const struct api_event *event)
{
    switch (event->kind) {
    case API_EVENT_CONTEXT_CREATED:
        (void)vector_append(&session.contexts,
                            (struct session_context){event->context, event->device});
        publish_state();
        break;
    case API_EVENT_CONTEXT_DESTROYED:
        destroy_context(event->context);
        faults_forget_context(event->context);
        publish_state();
        break;
    case API_EVENT_IMAGE_LOADED:
        load(event);
        break;
    case API_EVENT_IMAGE_UNLOADED:
        unload(module_find(event->module));
        break;
    case API_EVENT_FUNCTIONS_LOADED:
        load_functions(module_find(event->module));
        break;
    case API_EVENT_SUSPENDED:
        session.halted = session.state != SESSION_SUSPENDED;
        break;
    case API_EVENT_ATTACHED:
    case API_EVENT_DETACHED:
        completed = true;
        break;
    case API_EVENT_INTERNAL_ERROR:
        break_down(event->error);
        break;
    case API_EVENT_TIMEOUT:
        break_down("it timed out");
        break;
    default:
        break;
    }
}

/* Returns whether there were any. */
static bool drain(bool synchronous)
{
    struct error error;
    struct api_event event;
    bool any = false;
    for (bool found = true; found;) {
        if (!api_next_event(synchronous, &event, &found, &error))
            break_down(error.message);
        if (found)
            handle(&event);
        any |= found;
    }
    return any;
}

void session_handle_events(void)
{
    struct error error;
    if (session.state == SESSION_STANDBY)
        return;
    if (drain(true) && !api_acknowledge(&error))
        break_down(error.message);
    drain(false);
}

/* The wakeup serves the whole thread, whose loop looks at everything again before it next waits. */
void session_await_events(int64_t deadline)
{
    wakeup_wait(wakeup, MINIMUM(deadline, clock_now() + EVENT_INTERVAL));
    session_handle_events();
}

/* A call under way may itself wait for an acknowledgement, or for the GPU to run. */
void session_await_quiet(void)
{
    quiet_begin();
    if (!quiet_is_reached() && !faults_pending())
        session_resume();
    while (!quiet_is_reached()) {
        clock_sleep(MILLISECOND);
        session_handle_events();
    }
}

/* While attached, a thread of the program can hold the loader's lock and wait for our
 * acknowledgement, so whatever is loaded on first use is used before. */
static void load_libraries(void)
{
    static const char no_image[1];
    cubin_destroy(cubin_create(no_image, sizeof no_image, NULL));
    free(demangle("_Z1fv", DEMANGLE_FULL));
}

static bool attach(bool urgent, struct error *error)
{
    if (!readiness_confirm(urgent, error))
        return false;
    if (!api_has_context())
        return fail(error, ERROR_STATE, "the program has no CUDA context");
    load_libraries();
    session_await_quiet();
    enter(SESSION_ATTACHING);
    bool replays = false;
    if (!api_attach(wakeup, &replays, error)) {
        enter(SESSION_STANDBY);
        return false;
    }
    /* Only a handler registered from now on runs before the debugger library's destructors. */
    agent_watch_exit();
    attaches++;
    session.contexts.count = 0;
    session.unresponsive = false;
    session.broken = false;
    /* An attach cannot be withdrawn. One that is stuck ends with the kernel, and is undone then. */
    for (completed = !replays; !completed && !session.broken;)
        session_await_events(NEVER);
    if (!api_device_count(&device_count, error))
        break_down(error->message);
    enter(SESSION_RUNNING);
    if (!session.broken)
        return true;
    session_detach();
    return fail(error, ERROR_DRIVER, "the debugger API failed while attaching; see the job's log");
}

bool session_attach(bool urgent, struct error *error)
{
    if (session_is_attached())
        return true;
    struct error failure;
    bool attached = attach(urgent, &failure);
    quiet_end();
    if (attached)
        return true;
    gate_attach_failed(&failure);
    return fail(error, failure.code, "%s", failure.message);
}

static bool has_context(uint32_t device)
{
    return session_devices() >> device & 1;
}

/* Breakpoints that stayed would be passed in silence, or cost the job 5 s at each launch. */
static void check_move(void)
{
    session.unresponsive |= turn_timed_out();
    if (traps_exist() && turn_timed_out())
        break_down(
            "it timed out, as it can when another debugger uses the same GPU. The breakpoints "
            "are dropped, since they would no longer hold");
}

bool session_suspend(struct error *error)
{
    if (session.state != SESSION_RUNNING)
        return session.state == SESSION_SUSPENDED || fail(error, ERROR_STATE, "not attached");
    suspended_since = clock_now();
    session.halted = false;
    session.examined = false;
    enter(SESSION_SUSPENDED);
    struct error failure;
    for (uint32_t device = 0; device < device_count; device++) {
        if (!api_suspend(device, has_context(device), &failure) && has_context(device)) {
            break_down(failure.message);
            return fail(error, failure.code, "%s", failure.message);
        }
        check_move();
    }
    return true;
}

/* A device left suspended would hang the job, so one refusal is not the end. */
static bool resume_device(uint32_t device, struct error *error)
{
    for (int attempt = 0; attempt < RESUME_ATTEMPTS; attempt++) {
        if (api_resume(device, has_context(device), error) || !has_context(device))
            return true;
        clock_sleep(RESUME_INTERVAL);
    }
    return false;
}

static void resume_devices(void)
{
    struct error error;
    for (uint32_t device = 0; device < device_count; device++) {
        if (!resume_device(device, &error))
            break_down(error.message);
        check_move();
    }
    time_suspended += clock_now() - suspended_since;
    session_warps_moved();
}

void session_resume(void)
{
    if (session.state != SESSION_SUSPENDED)
        return;
    enter(SESSION_RUNNING);
    resume_devices();
    traps_forget_unset(false);
}

/* The list of contexts stays, since each of them must still end while attached. */
void session_detach(void)
{
    if (!session_is_attached())
        return;
    session_suspend(NULL);
    while (modules.count)
        unload(modules.items[modules.count - 1]);
    session.stopped = false;
    /* Afresh, since on a busy GPU the suspension may have outlasted it. */
    quiet_begin();
    enter(SESSION_DETACHING);
    struct error error;
    bool begun = api_begin_detach(&error);
    if (!begun)
        break_down(error.message);
    resume_devices();
    /* Without a context there is nobody to say that it is over. */
    int64_t deadline =
        clock_now() + (begun && session.contexts.count ? DETACH_PATIENCE : EVENT_INTERVAL);
    for (completed = false; !completed && clock_now() < deadline;)
        session_await_events(deadline);
    on_detached();
    api_end_detach();
    traps_forget_unset(true);
    while (modules.count)
        module_remove(modules.items[0]);
    session.halted = false;
    session.broken = false;
    session.loaded_module = 0;
    enter(SESSION_STANDBY);
}

const gpu_warps *session_warps(struct error *error)
{
    for (uint32_t device = 0; !warps_read && device < device_count; device++) {
        if (has_context(device) && !api_read_warps(device, &warps, error)) {
            session_warps_moved();
            return NULL;
        }
    }
    warps_read = true;
    return &warps;
}

void session_warps_moved(void)
{
    vector_deinit(&warps);
    warps_read = false;
}

int64_t session_time_suspended(void)
{
    return time_suspended +
           (session.state == SESSION_SUSPENDED ? clock_now() - suspended_since : 0);
}

uint64_t session_attaches(void)
{
    return attaches;
}
