#include "agent/hooks/routine.h"

#include "agent/agent.h"
#include "agent/debugger/gate.h"
#include "agent/hooks/launch.h"
#include "agent/host/kernels.h"
#include "agent/host/pacing.h"
#include "agent/host/quiet.h"
#include "base/scope.h"

bool routine_read(const struct call *call, struct routine *routine)
{
    enum hook_kind kind = call->hook->kind;
    routine->launch.call = call->hook->name;
    routine->launches = kind == HOOK_LAUNCH || kind == HOOK_LAUNCH_CONFIGURED;
    routine->copies = kind == HOOK_COPY;
    if (routine->launches)
        return launch_read(call, &routine->launch);
    routine->launch.stream_handle = call_stream(call);
    return (kind == HOOK_COPY || kind == HOOK_ENQUEUE) && call->hook->stream != NO_STREAM;
}

static bool is_all_calm(void)
{
    return !SELDOM(!agent_is_active()) && !SELDOM(streams_captures) && gate_admits_launch();
}

static bool weigh(struct thread *thread, struct routine *routine)
{
    routine->weight = QUEUE_ENTRY;
    if (SELDOM(!routine->launches))
        return true;
    const struct cached_kernel *kernel = kernel_cached(thread, routine->launch.handle);
    if (SELDOM(!kernel) || SELDOM(!kernel->routine) || SELDOM(!thread->launches.words))
        return false;
    routine->weight = kernel->weight;
    routine->launch.kernel = kernel->name;
    routine->launch.stack = NULL;
    return true;
}

static struct work work_of(const struct routine *routine)
{
    return (struct work){
        .weight = routine->weight, .launches = routine->launches, .copies = routine->copies};
}

/* Times put different threads' launches in order, so one that follows another's needs its own. */
static int64_t time_of(struct thread *thread, const struct stream *stream)
{
    if (SELDOM(stream->caller != thread->id) || SELDOM(!stamp_holds(&thread->stamp)))
        return stamp_renew(&thread->stamp);
    return thread->since;
}

static bool admit(struct thread *thread, struct routine *routine)
{
    struct launch *launch = &routine->launch;
    struct stream *stream =
        SELDOM(!is_all_calm()) ? NULL : stream_cached(thread, launch->stream_handle);
    if (SELDOM(!stream) || SELDOM(!weigh(thread, routine)))
        return false;
    struct work work = work_of(routine);
    if (SELDOM(!pacing_is_clear(stream, &work)))
        return false;
    routine->thread = thread;
    routine->stream = stream;
    thread_enter(thread, launch->call, launch->stream_handle, time_of(thread, stream));
    if (SELDOM(!quiet_try_enter_driver(thread)))
        return false;
    if (!SELDOM(!work.launches))
        history_push_launch(thread, launch, stream, &work);
    return true;
}

RARE static bool decline(struct thread *thread)
{
    quiet_leave_driver(thread);
    thread_leave(thread);
    inside_agent = false;
    return false;
}

BUSY_PATH bool routine_begin(struct routine *routine)
{
    struct thread *thread = this_thread;
    if (SELDOM(!thread) || SELDOM(inside_agent))
        return false;
    inside_agent = true;
    return admit(thread, routine) || decline(thread);
}

BUSY_PATH int routine_end(const struct routine *routine, int result)
{
    struct work work = work_of(routine);
    quiet_leave_driver(routine->thread);
    if (!SELDOM(!work.launches))
        launch_account(routine->thread, routine->stream, &work, result);
    else if (result == DRIVER_SUCCESS)
        stream_count(routine->stream, &work);
    result = hook_leave(routine->thread, result);
    inside_agent = false;
    return result;
}
