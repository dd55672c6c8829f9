#include "agent/gate/gate.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <stdatomic.h>

#include "agent/runtime/driver.h"
#include "agent/runtime/process.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/scope.h"

#define PATIENCE (30 * SECOND)
#define EXIT_PATIENCE (15 * SECOND)
#define LOCK_PATIENCE (2 * SECOND)
#define CREATION_PATIENCE (15 * SECOND)
#define DESTRUCTION_PATIENCE (3 * SECOND)

enum {
    EXIT_HANDLER_LIMIT = 1024
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Counts announcements. With a condition variable, a waiter whose signal handler calls exit()
 * would never leave its wait, and glibc's next broadcasts would block on it for good. */
static _Atomic uint32_t changes;

/* Changed under the lock; the atomic ones are also read without it. */
static struct {
    int wakeup;
    _Atomic enum gate_state state;
    atomic_bool holds_launches;
    atomic_bool unchecked; /* GPU work may have run since the last look for faults */
    atomic_bool fault_pending;
    atomic_uint faults_delivered;
    atomic_int fault_result;
    atomic_bool fault_enforced;
    atomic_bool exiting;
    _Atomic uint64_t attaches;
    bool finished;
    bool touched;
    bool excluded;
    unsigned context_calls;    /* inside the driver */
    unsigned destructions;     /* those, and the waiting ones */
    int64_t context_calls_due; /* one that lasts longer is taken to be stuck behind the GPU */
    unsigned launches_waiting;
    uint64_t checks_wanted;
    uint64_t checks_done;
    unsigned failures;
    bool was_unsafe; /* the last of those */
} gate = {.wakeup = -1};

/* Lets go of the lock until an announcement, or earlier. False once `deadline` has passed. */
static bool await_change(int64_t deadline)
{
    int64_t left = deadline - clock_now();
    if (left <= 0)
        return false;
    uint32_t seen = changes;
    struct timespec span = clock_timespec(left);
    pthread_mutex_unlock(&lock);
    syscall(SYS_futex, &changes, FUTEX_WAIT_PRIVATE, seen, &span, NULL, 0);
    pthread_mutex_lock(&lock);
    return true;
}

/* One round of a wait that lasts `PATIENCE` beyond any stop. Start with `*deadline` 0. */
static bool keep_waiting(int64_t *deadline)
{
    if (!*deadline || gate.state == GATE_STOPPED)
        *deadline = clock_now() + PATIENCE;
    return !gate.finished && await_change(*deadline);
}

static void announce(void)
{
    changes++;
    syscall(SYS_futex, &changes, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void wake_debugger(void)
{
    wakeup_send(gate.wakeup);
}

static bool is_attached(void)
{
    enum gate_state state = gate.state;
    return state == GATE_ATTACHED || state == GATE_STOPPED;
}

void gate_init(int wakeup)
{
    gate.wakeup = wakeup;
}

enum gate_state gate_state(void)
{
    return gate.state;
}

const char *gate_state_name(enum gate_state state)
{
    static const char *const names[] = {"standby", "attaching", "attached", "stopped", "detaching"};
    return names[state];
}

bool gate_is_stopped(void)
{
    return gate.state == GATE_STOPPED;
}

bool gate_is_exiting(void)
{
    return gate.exiting;
}

uint64_t gate_attaches(void)
{
    return gate.attaches;
}

void gate_count_attach(void)
{
    gate.attaches++;
}

void gate_watch_exit(void)
{
    static atomic_uint handlers;
    if (handlers++ < EXIT_HANDLER_LIMIT)
        (void)atexit(gate_close);
}

void gate_close(void)
{
    static atomic_bool is_abandoned;
    /* A vfork or raw clone runs no fork handler, so the pid is asked. */
    if ((uint32_t)getpid() != process.pid || is_abandoned)
        return;
    /* A signal's handler may have called exit() on a thread that holds the lock. */
    struct timespec until = clock_timespec(clock_wall() + LOCK_PATIENCE);
    if (pthread_mutex_timedlock(&lock, &until) != 0) {
        gate.exiting = is_abandoned = true;
        return;
    }
    UNCANCELLABLE;
    SCOPED(scope_unlock) pthread_mutex_t *held = &lock;
    if (atomic_exchange(&gate.exiting, true))
        return;
    wake_debugger();
    int64_t deadline = clock_now() + EXIT_PATIENCE;
    while ((gate.state != GATE_STANDBY || gate.excluded) && await_change(deadline))
        continue;
    gate.finished = true;
    announce();
}

RARE static void hold_launch(void)
{
    LOCKED(&lock);
    gate.launches_waiting++;
    wake_debugger();
    int64_t deadline = 0;
    while ((gate.holds_launches || gate.fault_pending) && keep_waiting(&deadline))
        continue;
    gate.holds_launches = false;
    gate.launches_waiting--;
}

bool gate_before_launch(void)
{
    if (!SELDOM(gate.holds_launches || gate.fault_pending))
        return false;
    hold_launch();
    return true;
}

void gate_after_launch(void)
{
    if (SELDOM(gate.state != GATE_STANDBY))
        gate.unchecked = true;
}

unsigned gate_faults_delivered(void)
{
    return gate.faults_delivered;
}

bool gate_fault_was_hidden(unsigned delivered)
{
    if (gate.state == GATE_STANDBY && !gate.fault_pending)
        return gate.faults_delivered != delivered;
    LOCKED(&lock);
    int64_t deadline = 0;
    if (gate.unchecked) {
        gate.checks_wanted++;
        wake_debugger();
    }
    uint64_t check = gate.checks_wanted;
    while (gate.state == GATE_ATTACHED && gate.checks_done < check) {
        /* A debugger thread that is stuck must cost the program one wait, not one for each call. */
        if (!keep_waiting(&deadline))
            gate.checks_done = UINT64_MAX;
    }
    while (gate.fault_pending && keep_waiting(&deadline))
        continue;
    return gate.faults_delivered != delivered;
}

int gate_correct_result(int result)
{
    int fault = gate.fault_result;
    if (!SELDOM(fault))
        return result;
    bool is_ours = result == DRIVER_LAUNCH_FAILED || result == DRIVER_ILLEGAL_ADDRESS ||
                   result == DRIVER_MISALIGNED_ADDRESS;
    return is_ours || gate.fault_enforced ? fault : result;
}

static void begin_context_call(int64_t patience)
{
    int64_t due = clock_now() + patience;
    gate.context_calls_due = gate.context_calls++ ? MAXIMUM(gate.context_calls_due, due) : due;
}

void gate_begin_creation(void)
{
    LOCKED(&lock);
    int64_t deadline = 0;
    while (gate.excluded && keep_waiting(&deadline))
        continue;
    begin_context_call(CREATION_PATIENCE);
}

void gate_end_creation(bool created)
{
    LOCKED(&lock);
    gate.context_calls--;
    announce();
    wake_debugger();
    /* Breakpoints need every module, so none is loaded in the middle of their attach. */
    unsigned failures = gate.failures;
    int64_t deadline = 0;
    while (created && gate.holds_launches && !is_attached() && gate.failures == failures &&
           keep_waiting(&deadline))
        continue;
}

enum gate_destruction gate_begin_destruction(void)
{
    LOCKED(&lock);
    gate.destructions++;
    wake_debugger();
    unsigned failures = gate.failures;
    int64_t deadline = 0;
    while ((gate.excluded || gate.state == GATE_STOPPED || gate.fault_pending ||
            (gate.touched && !is_attached() && gate.failures == failures)) &&
           keep_waiting(&deadline))
        continue;
    bool lacks_attach = gate.touched && !is_attached();
    if ((gate.touched && gate.exiting) ||
        (lacks_attach && gate.failures != failures && gate.was_unsafe)) {
        gate.destructions--;
        return GATE_LEAVE_CONTEXT;
    }
    begin_context_call(DESTRUCTION_PATIENCE);
    return lacks_attach ? GATE_DESTROY_DETACHED : GATE_DESTROY;
}

void gate_end_destruction(void)
{
    LOCKED(&lock);
    gate.context_calls--;
    gate.destructions--;
    gate.fault_enforced = false;
    announce();
    wake_debugger();
}

struct gate_demands gate_demands(void)
{
    LOCKED(&lock);
    return (struct gate_demands){
        .attach = gate.destructions && (gate.touched || gate.state != GATE_STANDBY),
        .destruction = gate.destructions != 0,
        .launch = gate.launches_waiting != 0,
        .exit = gate.exiting,
        .check = gate.checks_done < gate.checks_wanted,
    };
}

void gate_set_state(enum gate_state state, bool touched)
{
    LOCKED(&lock);
    if (gate.state != state)
        gate.unchecked = true;
    gate.state = state;
    gate.touched = touched;
    announce();
}

void gate_attach_failed(const struct error *error)
{
    LOCKED(&lock);
    gate.failures++;
    gate.was_unsafe = error->code == ERROR_UNSAFE;
    announce();
}

void gate_hold_launches(bool hold)
{
    LOCKED(&lock);
    gate.holds_launches = hold;
    announce();
}

bool gate_exclude_contexts(bool patiently)
{
    LOCKED(&lock);
    gate.excluded = true;
    int64_t deadline = patiently ? gate.context_calls_due : 0;
    while (gate.context_calls && await_change(deadline))
        continue;
    return gate.context_calls == 0;
}

void gate_admit_contexts(void)
{
    LOCKED(&lock);
    gate.excluded = false;
    announce();
}

bool gate_context_is_changing(void)
{
    LOCKED(&lock);
    return gate.context_calls && clock_now() < gate.context_calls_due;
}

uint64_t gate_begin_check(void)
{
    LOCKED(&lock);
    /* Whoever finds nothing unchecked from here on still waits for this look. */
    gate.unchecked = false;
    return ++gate.checks_wanted;
}

void gate_end_check(uint64_t check, bool warps_remain)
{
    LOCKED(&lock);
    gate.checks_done = check;
    if (warps_remain)
        gate.unchecked = true;
    announce();
}

void gate_fault_found(void)
{
    LOCKED(&lock);
    gate.fault_pending = true;
}

void gate_set_fault_result(int result, bool enforced)
{
    gate.fault_result = result;
    gate.fault_enforced = enforced;
}

void gate_fault_delivered(void)
{
    LOCKED(&lock);
    gate.faults_delivered++;
    gate.fault_pending = false;
    announce();
}
