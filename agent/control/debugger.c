/* After every event and request, settle() compares what is wanted with the session's state and
 * makes the moves between them. Nothing else resumes for good or detaches. */
#include "agent/control/debugger.h"

#include "agent/control/examine.h"
#include "agent/control/keepers.h"
#include "agent/control/stop.h"
#include "agent/gate/gate.h"
#include "agent/gate/hold.h"
#include "agent/gpu/faults.h"
#include "agent/gpu/readiness.h"
#include "agent/gpu/session.h"
#include "agent/gpu/traps.h"
#include "agent/record/history.h"
#include "agent/runtime/log.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"

#define WAKE_INTERVAL (100 * MILLISECOND)
#define FAULT_POLL_INTERVAL SECOND /* each poll holds launches up */
#define ATTACH_PATIENCE (10 * SECOND)
#define PATROL_INTERVAL SECOND

enum {
    PATROL_SHARE = 20 /* the GPU runs this many times longer than a patrol stops it */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct request *queue;
static VECTOR(owner_id) released;
static int wakeup = -1;

static int64_t next_patrol;
static int64_t next_fault_poll;
static bool lease_started;

/* The request that awaits its answer, and how things stood before it. */
static struct service {
    struct request *request;
    int64_t time_suspended;
    bool was_stopped;
} serving;

void debugger_wake(void)
{
    wakeup_send(wakeup);
}

void debugger_submit(struct request *request)
{
    LOCKED(&lock);
    struct request **link = &queue;
    while (*link)
        link = &(*link)->next;
    *link = request;
    debugger_wake();
}

void debugger_release(owner_id owner)
{
    LOCKED(&lock);
    (void)vector_append(&released, owner);
    debugger_wake();
}

static struct request *take_request(void)
{
    LOCKED(&lock);
    struct request *request = queue;
    if (request)
        queue = request->next;
    return request;
}

static owner_id take_released(void)
{
    LOCKED(&lock);
    return released.count ? released.items[--released.count] : OWNER_NONE;
}

/* The variables' lease begins with the first context, however long the program takes to get there.
 */
static int64_t lease_end(void)
{
    if (!lease_started && api_has_context()) {
        lease_started = true;
        lease_renew(0);
    }
    return lease_started && owner_has_anything(OWNER_LEASE) ? lease_deadline() : NEVER;
}

static void release_owners(struct session *session)
{
    for (owner_id owner; (owner = take_released()) != OWNER_NONE;)
        owner_release(session, owner, "its owner disconnected");
    if (clock_now() >= lease_end()) {
        log_message("the lease has run out: dropping its stop and breakpoints");
        owner_release(session, OWNER_LEASE, "the lease ran out");
    }
    if (gate_is_exiting())
        owner_release(session, OWNER_NONE, "the program is exiting");
    else if (session->broken)
        owner_release(session, OWNER_NONE, "the debugger API failed");
}

static void attach_unasked(struct session *session, struct gate_demands demands)
{
    bool for_owners = owners_need_attach();
    if (!api_has_context() && !demands.destruction && !demands.launch)
        return;
    if (!for_owners && !demands.attach)
        return;
    struct attach_terms terms = {.holds_back = true,
                                 .urgent = demands.destruction,
                                 .deadline = clock_now() + ATTACH_PATIENCE};
    struct error error;
    if (session_attach(session, &terms, &error))
        return;
    gate_attach_failed(&error);
    if (demands.attach && error.code == ERROR_UNSAFE)
        log_message("leaving a context in place, since it can end only while the debugger is "
                    "attached, and %s",
                    error.message);
    if (for_owners && error.code != ERROR_STATE) {
        log_message("dropping all breakpoints and holds, since attaching failed: %s",
                    error.message);
        owner_release(session, OWNER_NONE, "attaching failed");
    }
}

static void hold_first_launch(struct session *session)
{
    owner_id owner = keeper_owner(KEEP_AT_START);
    if (owner == OWNER_NONE || session->stopped || !session_suspend(session, NULL))
        return;
    log_message("holding the first kernel until `warpspy continue`");
    stop_begin(session, "start", owner, NULL, NULL);
}

/* On a GPU that other processes use too, the event for a breakpoint or a fault can go missing. Any
 * suspension finds such a stop, so a client that samples anyway pays for no patrol. */
static void patrol(struct session *session)
{
    int64_t began = clock_now();
    if (!owners_need_attach() || session->state != SESSION_RUNNING || began < next_patrol ||
        began - MAXIMUM(history_totals().last, session->running_since) < PATROL_INTERVAL)
        return;
    session_suspend(session, NULL);
    next_patrol = clock_now() + PATROL_SHARE * (clock_now() - began);
    examine_suspension(session);
    if (session->stopped || faults_pending(session))
        log_message("found this stop before any word of it from the driver");
}

static bool poll_shows_fault(struct session *session)
{
    if (session->state != SESSION_RUNNING || clock_now() < next_fault_poll)
        return false;
    next_fault_poll = clock_now() + FAULT_POLL_INTERVAL;
    return faults_suspected(session);
}

/* `calm` says that no context is being created or destroyed. */
static void look(struct session *session, struct gate_demands demands, bool calm)
{
    if (demands.launch)
        hold_first_launch(session);
    if (clock_now() >= examine_check_due(session))
        examine_check(session);
    if (session->halted || (calm && poll_shows_fault(session)))
        session_suspend(session, NULL);
    if (calm)
        patrol(session);
    examine_suspension(session);
}

static bool is_attach_wanted(struct session *session)
{
    struct gate_demands demands = gate_demands();
    return !demands.exit && !session->broken &&
           (traps_retry_removal(&session->traps) || demands.attach || owners_need_attach());
}

/* A context that ends during a detach would crash the driver, so that waits for `calm`. */
static void carry_on(struct session *session, bool calm)
{
    /* Asked once, so that no detach comes without its look for faults. */
    bool leaves = calm && !is_attach_wanted(session);
    if (!session->stopped && (leaves || (calm && faults_pending(session)))) {
        session_clear_driver(session);
        session_suspend(session, NULL);
        examine_suspension(session);
    }
    if (session->stopped)
        return;
    if (faults_pending(session)) {
        owner_release(session, OWNER_NONE, "the program has failed");
        /* While a context is only being created, the fault waits for that to end. */
        if (gate_is_exiting() || (!calm && gate_demands().destruction))
            faults_discard(session);
        else if (calm)
            faults_deliver(session);
    }
    if (leaves && !is_attach_wanted(session))
        session_detach(session);
    else
        session_resume(session);
}

/* While attached, a context's birth or death waits until settle() has let the GPU run. */
static void guard_contexts(const struct session *session)
{
    if (session_is_attached(session))
        gate_exclude_contexts(false);
    else
        gate_admit_contexts();
}

static void settle(struct session *session)
{
    guard_contexts(session);
    release_owners(session);
    struct gate_demands demands = gate_demands();
    if (!session_is_attached(session) && !demands.exit)
        attach_unasked(session, demands);
    if (session_is_attached(session)) {
        bool calm = gate_exclude_contexts(false);
        look(session, demands, calm);
        release_owners(session);
        carry_on(session, calm);
        hold_end();
    }
    gate_admit_contexts();
    lease_set_in_use(owner_has_anything(OWNER_LEASE));
    gate_hold_launches(keeper_owner(KEEP_AT_START) != OWNER_NONE ||
                       (owners_need_attach() && !session_is_attached(session)));
}

static bool prepare(const struct request *request, struct error *error)
{
    struct session *session = request->session;
    enum method_needs needs = request->method->needs;
    if (needs == NEEDS_STOP)
        return session->stopped ||
               fail(error, ERROR_STATE,
                    "the GPU is running: `pause` it, or `wait` for a breakpoint");
    if (needs == NEEDS_NOTHING || needs == NEEDS_SNAPSHOT)
        return true;
    struct attach_terms terms = request_terms(request);
    if (!session_attach(session, &terms, error))
        return error->code == ERROR_STATE;
    if (needs == NEEDS_SUSPENSION && !request->abandoned && !session_suspend(session, error))
        return false;
    examine_suspension(session);
    return true;
}

static bool is_wanted(const struct request *request, struct error *error)
{
    if (gate_is_exiting())
        return fail(error, ERROR_STATE, "the program is exiting");
    return !request->abandoned || fail(error, ERROR_TIMEOUT, "nobody waits for the answer");
}

static void answer(struct session *session)
{
    struct request *request = TAKE(serving.request);
    if (!request)
        return;
    request->snapshot.paused =
        serving.was_stopped ? 0 : session_time_suspended(session) - serving.time_suspended;
    int done_wakeup = request->wakeup;
    request->done = true;
    wakeup_send(done_wakeup);
}

/* The driver's tidying up after a detach is a tenth of what a large job's dump takes. */
static void answer_dump(struct session *session)
{
    if (serving.request && serving.request->method->needs == NEEDS_SNAPSHOT)
        answer(session);
}

/* The answer follows the resume or detach, so that a client which has it finds the job running. */
static void serve(struct request *request)
{
    struct session *session = request->session;
    struct service service = {request, session_time_suspended(session), session->stopped};
    struct error *error = &request->error;
    guard_contexts(session);
    request->succeeded = is_wanted(request, error) && prepare(request, error) &&
                         is_wanted(request, error) && request->method->run(request, error);
    serving = service;
    settle(session);
    answer(session);
}

static int64_t next_deadline(struct session *session)
{
    int64_t deadline = lease_end();
    struct gate_demands demands = gate_demands();
    if (session->halted || (session->state == SESSION_SUSPENDED && !session->stopped))
        return 0;
    if (session_is_attached(session))
        deadline =
            MINIMUM(deadline, MINIMUM(examine_check_due(session), clock_now() + WAKE_INTERVAL));
    else if (demands.attach)
        deadline = MINIMUM(deadline, clock_now() + WAKE_INTERVAL);
    return deadline;
}

static void run(void *argument)
{
    struct session *session = argument;
    for (;;) {
        uint64_t attaches = gate_attaches();
        enum gate_state state = gate_state();
        session_handle_events(session);
        settle(session);
        struct request *request = take_request();
        if (request) {
            request->session = session;
            serve(request);
        }
        /* An attach or a detach waits on the wakeup too, and may have swallowed one. */
        else if (attaches == gate_attaches() && state == gate_state())
            wakeup_wait(wakeup, next_deadline(session));
    }
}

static void adopt_settings(struct session *session)
{
    vector_each (location, &settings.breakpoints)
        breakpoint_create(session, *location, (struct breakpoint_options){0}, OWNER_LEASE, NULL);
    vector_each (location, &settings.dump_breakpoints)
        breakpoint_create(session, *location, (struct breakpoint_options){.dump = true},
                          OWNER_PROCESS, NULL);
    if (settings.catch_faults)
        keeper_add(session, OWNER_PROCESS, KEEP_ATTACHED, NULL);
    if (settings.wait)
        keeper_add(session, OWNER_LEASE, KEEP_AT_START, NULL);
    if (readiness_obstacle() && owner_has_anything(OWNER_NONE)) {
        log_message("dropping all breakpoints and holds, since the GPU cannot be read");
        owner_release(session, OWNER_NONE, "the GPU cannot be read");
    }
    gate_hold_launches(owners_need_attach());
}

bool debugger_start(snapshot_saver *save, struct error *error)
{
    static struct session session = {
        .listener = {breakpoints_enter_module, breakpoints_leave_module, answer_dump}};
    if (!wakeup_create(&wakeup, error))
        return false;
    session.wakeup = wakeup;
    gate_init(wakeup);
    examine_init(save);
    adopt_settings(&session);
    return worker_start("warpspy-gpu", run, &session, error);
}
