#include "agent/gpu/session.h"

#include "agent/gate/gate.h"
#include "agent/gate/hold.h"
#include "agent/gpu/readiness.h"
#include "agent/gpu/turn.h"
#include "agent/queue/poller.h"
#include "agent/runtime/descriptor.h"
#include "agent/runtime/events.h"
#include "agent/runtime/log.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "cubin/demangle.h"

#define LONGEST_CALL (500 * MILLISECOND)
#define EVENT_INTERVAL (100 * MILLISECOND)
#define DETACH_PATIENCE (10 * SECOND)
#define RESUME_INTERVAL (10 * MILLISECOND)

enum {
    RESUME_ATTEMPTS = 5
};

static void publish_state(struct session *session)
{
    static const enum gate_state names[] = {GATE_STANDBY, GATE_ATTACHING, GATE_ATTACHED,
                                            GATE_ATTACHED, GATE_DETACHING};
    enum gate_state state = session->stopped ? GATE_STOPPED : names[session->state];
    bool changed = state != gate_state();
    gate_set_state(state, session->contexts.count != 0);
    if (!changed)
        return;
    json_object *event = json_object_new_object();
    json_set_text(event, "state", gate_state_name(state));
    events_publish("state", event);
}

static void enter(struct session *session, enum session_state state)
{
    session->state = state;
    if (state == SESSION_RUNNING)
        session->running_since = clock_now();
    publish_state(session);
}

void session_set_stopped(struct session *session, bool stopped)
{
    session->stopped = stopped;
    publish_state(session);
}

static void break_down(struct session *session, const char *reason)
{
    if (!session->broken)
        log_message("detaching, because the debugger API failed: %s", reason);
    session->broken = true;
}

uint64_t session_devices(const struct session *session)
{
    uint64_t devices = 0;
    vector_each (context, &session->contexts)
        devices |= UINT64_C(1) << context->device % GPU_DEVICE_LIMIT;
    return devices;
}

static bool has_context(struct session *session, uint32_t device)
{
    return session_devices(session) >> device & 1;
}

/* Breakpoints that stayed would be passed in silence, or cost the job 5 s at each launch. */
static void check_turn(struct session *session)
{
    session->unresponsive |= turn_timed_out();
    if (traps_exist(&session->traps) && turn_timed_out())
        break_down(
            session,
            "it timed out, as it can when another debugger uses the same GPU. The breakpoints "
            "are dropped, since they would no longer hold");
}

static bool suspend_devices(struct session *session, struct error *error)
{
    if (session->state != SESSION_RUNNING)
        return session->state == SESSION_SUSPENDED || fail(error, ERROR_STATE, "not attached");
    session->suspended_since = clock_now();
    session->halted = false;
    session->examined = false;
    enter(session, SESSION_SUSPENDED);
    struct error failure;
    for (uint32_t device = 0; device < session->device_count; device++) {
        if (!api_suspend(device, has_context(session, device), &failure) &&
            has_context(session, device)) {
            break_down(session, failure.message);
            return fail(error, failure.code, "%s", failure.message);
        }
        check_turn(session);
    }
    return true;
}

static void unload(struct session *session, struct module *module)
{
    if (!module)
        return;
    session->listener.module_unloading(session, module);
    module_remove(&session->modules, module);
}

static void load(struct session *session, const struct api_event *event)
{
    unload(session, module_find(&session->modules, event->module));
    struct module *module = module_add(&session->modules, event);
    if (!module || session->state == SESSION_DETACHING)
        return;
    session->listener.module_loaded(session, module);
    /* Before the acknowledgement lets the program go on to launch it. */
    if (session->halt_at_modules && session->state == SESSION_RUNNING && !module->system) {
        session->loaded_module = module->id;
        gate_exclude_contexts(false);
        suspend_devices(session, NULL);
    }
}

static void load_functions(struct session *session, struct module *module)
{
    if (!module)
        return;
    module_changed(module);
    if (module->awaited && session->state != SESSION_DETACHING)
        session->listener.module_loaded(session, module);
}

static void destroy_context(struct session *session, uint64_t id)
{
    for (size_t i = session->modules.count; i-- > 0;) {
        if (session->modules.items[i]->context == id)
            unload(session, session->modules.items[i]);
    }
    for (size_t i = session->contexts.count; i-- > 0;) {
        if (session->contexts.items[i].id == id)
            vector_remove(&session->contexts, &session->contexts.items[i]);
    }
    session_warps_moved(session);
}

/* The next context may have the same handle. */
static void forget_failure(struct session *session, uint64_t id)
{
    for (size_t i = session->faults.failed.count; i-- > 0;) {
        if (session->faults.failed.items[i].id == id)
            vector_remove(&session->faults.failed, &session->faults.failed.items[i]);
    }
    if (!session->faults.failed.count)
        gate_set_fault_result(0, false);
}

static void handle(struct session *session, const struct api_event *event)
{
    switch (event->kind) {
    case API_EVENT_CONTEXT_CREATED:
        (void)vector_append(&session->contexts,
                            (struct session_context){event->context, event->device});
        publish_state(session);
        break;
    case API_EVENT_CONTEXT_DESTROYED:
        destroy_context(session, event->context);
        forget_failure(session, event->context);
        publish_state(session);
        break;
    case API_EVENT_IMAGE_LOADED:
        load(session, event);
        break;
    case API_EVENT_IMAGE_UNLOADED:
        unload(session, module_find(&session->modules, event->module));
        break;
    case API_EVENT_FUNCTIONS_LOADED:
        load_functions(session, module_find(&session->modules, event->module));
        break;
    case API_EVENT_SUSPENDED:
        session->halted = session->state != SESSION_SUSPENDED;
        break;
    case API_EVENT_ATTACHED:
    case API_EVENT_DETACHED:
        session->completed = true;
        break;
    case API_EVENT_INTERNAL_ERROR:
        break_down(session, event->error);
        break;
    case API_EVENT_TIMEOUT:
        break_down(session, "it timed out");
        break;
    default:
        break;
    }
}

/* Returns whether there were any. */
static bool drain(struct session *session, bool synchronous)
{
    struct error error;
    struct api_event event;
    bool any = false;
    for (bool found = true; found;) {
        if (!api_next_event(synchronous, &event, &found, &error))
            break_down(session, error.message);
        if (found)
            handle(session, &event);
        any |= found;
    }
    return any;
}

void session_handle_events(struct session *session)
{
    struct error error;
    if (session->state == SESSION_STANDBY)
        return;
    if (drain(session, true) && !api_acknowledge(&error))
        break_down(session, error.message);
    drain(session, false);
}

/* The session->wakeup serves the whole thread, whose loop looks at everything again before it next
 * waits. */
void session_await_events(struct session *session, int64_t deadline)
{
    wakeup_wait(session->wakeup, MINIMUM(deadline, clock_now() + EVENT_INTERVAL));
    session_handle_events(session);
}

/* Whether the calls from before the hold have returned, but for those that seem stuck behind the
 * GPU. */
static bool is_driver_clear(void)
{
    int64_t oldest = clock_now() - LONGEST_CALL;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        if (thread->in_driver && (thread->record->since > oldest || thread->admitted > oldest))
            return false;
    }
    return !poller_is_asking(NULL);
}

/* A call under way may itself wait for an acknowledgement, or for the GPU to run. */
void session_clear_driver(struct session *session)
{
    hold_calls();
    if (!is_driver_clear() && !session->faults.pending.count)
        session_resume(session);
    while (!is_driver_clear()) {
        clock_sleep(MILLISECOND);
        session_handle_events(session);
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

static bool attach(struct session *session, struct attach_terms *terms, struct error *error)
{
    if (!readiness_confirm(terms, error))
        return false;
    if (!api_has_context())
        return fail(error, ERROR_STATE, "the program has no CUDA context");
    load_libraries();
    if (!rule_allows_attach(terms, error))
        return false;
    gate_exclude_contexts(true);
    /* An exit that began before the exclusion has not waited for it. */
    if (gate_is_exiting() || !api_has_context())
        return fail(error, ERROR_STATE, "the program is exiting");
    readiness_note_attach();
    session_clear_driver(session);
    enter(session, SESSION_ATTACHING);
    bool replays = false;
    if (!api_attach(session->wakeup, terms->deadline, &replays, error)) {
        enter(session, SESSION_STANDBY);
        return false;
    }
    /* Only a handler registered from now on runs before the debugger library's destructors. */
    gate_watch_exit();
    gate_count_attach();
    session->contexts.count = 0;
    session->unresponsive = false;
    session->broken = false;
    /* An attach cannot be withdrawn. One that is stuck ends with the kernel, and is undone then. */
    for (session->completed = !replays; !session->completed && !session->broken;)
        session_await_events(session, NEVER);
    poller_watch_barrier();
    if (!api_device_count(&session->device_count, error))
        break_down(session, error->message);
    enter(session, SESSION_RUNNING);
    if (!session->broken)
        return true;
    session_detach(session);
    return fail(error, ERROR_DRIVER, "the debugger API failed while attaching; see the job's log");
}

bool session_attach(struct session *session, struct attach_terms *terms, struct error *error)
{
    if (session_is_attached(session))
        return true;
    SPARING_STANDARD_DESCRIPTORS;
    bool attached = attach(session, terms, error);
    hold_end();
    return attached;
}

/* A destruction that begins on a suspended GPU can hang for good. The caller keeps new ones out,
 * and one that was let in needs its events handled. */
bool session_suspend(struct session *session, struct error *error)
{
    while (session->state == SESSION_RUNNING && !session->halted && !session->broken &&
           gate_context_is_changing())
        session_await_events(session, NEVER);
    return suspend_devices(session, error);
}

/* A device left suspended would hang the job, so one refusal is not the end. */
static bool resume_device(struct session *session, uint32_t device, struct error *error)
{
    for (int attempt = 0; attempt < RESUME_ATTEMPTS; attempt++) {
        if (api_resume(device, has_context(session, device), error) ||
            !has_context(session, device))
            return true;
        clock_sleep(RESUME_INTERVAL);
    }
    return false;
}

static void resume_devices(struct session *session)
{
    struct error error;
    for (uint32_t device = 0; device < session->device_count; device++) {
        if (!resume_device(session, device, &error))
            break_down(session, error.message);
        check_turn(session);
    }
    session->time_suspended += clock_now() - session->suspended_since;
    session_warps_moved(session);
}

void session_resume(struct session *session)
{
    if (session->state != SESSION_SUSPENDED)
        return;
    enter(session, SESSION_RUNNING);
    resume_devices(session);
    traps_forget_unset(&session->traps, false);
}

/* The list of contexts stays, since each of them must still end while attached. */
void session_detach(struct session *session)
{
    if (!session_is_attached(session))
        return;
    session_suspend(session, NULL);
    while (session->modules.count)
        unload(session, session->modules.items[session->modules.count - 1]);
    session->stopped = false;
    /* Afresh, since on a busy GPU the suspension may have outlasted it. */
    hold_calls();
    enter(session, SESSION_DETACHING);
    struct error error;
    bool begun = api_begin_detach(&error);
    if (!begun)
        break_down(session, error.message);
    resume_devices(session);
    /* Without a context there is nobody to say that it is over. */
    int64_t deadline =
        clock_now() + (begun && session->contexts.count ? DETACH_PATIENCE : EVENT_INTERVAL);
    for (session->completed = false; !session->completed && clock_now() < deadline;)
        session_await_events(session, deadline);
    session->listener.detached(session);
    api_end_detach();
    traps_forget_unset(&session->traps, true);
    while (session->modules.count)
        module_remove(&session->modules, session->modules.items[0]);
    session->halted = false;
    session->broken = false;
    session->loaded_module = 0;
    enter(session, SESSION_STANDBY);
}

const gpu_warps *session_warps(struct session *session, struct error *error)
{
    for (uint32_t device = 0; !session->warps_read && device < session->device_count; device++) {
        if (has_context(session, device) && !api_read_warps(device, &session->warps, error)) {
            session_warps_moved(session);
            return NULL;
        }
    }
    session->warps_read = true;
    return &session->warps;
}

void session_warps_moved(struct session *session)
{
    vector_deinit(&session->warps);
    session->warps_read = false;
}

int64_t session_time_suspended(const struct session *session)
{
    return session->time_suspended +
           (session->state == SESSION_SUSPENDED ? clock_now() - session->suspended_since : 0);
}
