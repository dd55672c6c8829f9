#include "agent/hooks/agent.h"

#include <errno.h>
#include <sys/syscall.h>

#include "agent/control/debugger.h"
#include "agent/dump/assemble.h"
#include "agent/dump/record_files.h"
#include "agent/dump/report.h"
#include "agent/dump/signal.h"
#include "agent/dump/stall.h"
#include "agent/dump/watchdog.h"
#include "agent/gate/gate.h"
#include "agent/gpu/readiness.h"
#include "agent/gpu/turn.h"
#include "agent/hooks/endings.h"
#include "agent/hooks/libc.h"
#include "agent/queue/poller.h"
#include "agent/runtime/driver.h"
#include "agent/runtime/log.h"
#include "agent/runtime/once.h"
#include "agent/runtime/process.h"
#include "agent/runtime/settings.h"
#include "agent/runtime/wakeup.h"
#include "agent/server/server.h"
#include "agent/stacks/launch_site.h"
#include "base/clock.h"
#include "base/prefix.h"

#define LEAVING_TIME (100 * MILLISECOND)

int register_thread_destructor(void (*destructor)(void *), void *argument,
                               void *object) __asm__("__cxa_thread_atexit_impl");

atomic_bool agent_active;
static atomic_bool is_wanted;
static _Atomic int64_t gone_by; /* 0 until the agent's destructor runs */
static THREAD_LOCAL bool is_exiting;

/* A vfork or raw clone runs no fork handler, so the pid is asked as well. */
static bool is_ours(void)
{
    return agent_is_active() && (uint32_t)getpid() == process.pid;
}

static void leave_driver(void)
{
    if (!is_ours())
        return;
    gate_close();
    poller_await_question(NULL);
}

/* The debugger library registers destructors as it goes, and the API crashes once they have run.
 * A thread's own destructors come before all of those, and the main thread's run only in exit(). */
static void leave_early(void *unused)
{
    (void)unused;
    if (is_ours() && gate_state() != GATE_STANDBY)
        leave_driver();
}

/* What cannot wait for cuInit. Another library's constructor may call that before ours has run. */
static void prepare(void)
{
    static atomic_bool prepared;
    if (atomic_exchange(&prepared, true))
        return;
    int saved_errno = errno;
    libc_hooks_prepare();
    ending_hooks_prepare();
    settings_prepare();
    signal_guard(settings_signal());
    errno = saved_errno;
}

__attribute__((constructor)) static void on_load(void)
{
    prepare();
    if (syscall(SYS_gettid) == getpid())
        register_thread_destructor(leave_early, NULL, &agent_active);
}

/* Last of all, so that `status` still answers while the program hangs in an exit handler. */
__attribute__((destructor)) static void stop_serving(void)
{
    is_exiting = true;
    gone_by = clock_now() + LEAVING_TIME;
    leave_driver();
    if (is_ours())
        server_stop();
}

void agent_await_exit(void)
{
    int64_t left = gone_by - clock_now();
    if (!is_exiting && left > 0)
        clock_sleep(left);
}

static void forget_parent(void)
{
    agent_active = false;
    server_disown();
    turn_disown();
    wakeup_disown();
    log_disown();
}

/* These use the GPU's debugging hardware themselves, and would report our calls as the program's.
 */
static const char *rival_tool(void)
{
    static const char *const marks[][2] = {
        {"NV_SANITIZER_INJECTION_", "compute-sanitizer"},
        {"NV_COMPUTE_PROFILER_", "Nsight Compute"},
    };
    for (char **variable = environ; variable && *variable; variable++) {
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            if (starts_with(*variable, marks[i][0]))
                return marks[i][1];
        }
    }
    return NULL;
}

static bool start(struct error *error)
{
    if (!driver_load(error) || !store_open(error))
        return false;
    process_identify();
    launch_sites_prepare();
    report_prepare();
    readiness_establish();
    if (!debugger_start(snapshot_save_suspended, error))
        return false;
    record_files_create();
    pthread_atfork(NULL, NULL, forget_parent);
    (void)atexit(leave_driver);
    agent_active = true;
    if (!server_start(error))
        log_message("no client can connect: %s", error->message);
    if (!watchdog_start(error))
        log_message("there is no watchdog: %s", error->message);
    if (!stall_watch_start(error))
        log_message("no stacks will outlive the process: %s", error->message);
    return true;
}

static void configure(void)
{
    prepare();
    settings_read();
    const char *rival = settings.disabled ? NULL : rival_tool();
    if (rival)
        log_message("stepping aside: the program runs under %s", rival);
    is_wanted = !settings.disabled && !rival;
}

bool agent_is_wanted(void)
{
    static struct once once;
    once_do(&once, configure);
    return is_wanted;
}

static void start_or_step_aside(void)
{
    struct error error;
    if (!start(&error))
        log_message("stepping aside: %s", error.message);
}

void agent_start(void)
{
    static struct once once;
    once_do(&once, start_or_step_aside);
}
