#include "agent/hooks/routine.h"

#include <errno.h>

#include "agent/gate/gate.h"
#include "agent/gate/quiet.h"
#include "agent/hooks/agent.h"
#include "agent/hooks/launch.h"
#include "agent/queue/pacing.h"
#include "agent/record/kernels.h"
#include "agent/runtime/era.h"
#include "base/scope.h"

/* Less than any call of the driver takes, and enough to show in a time's JSON. */
#define HANDOVER (MICROSECOND / 2)

ROUTINE_DATA _Atomic uint64_t era = 1;

void routine_resume(struct thread *thread)
{
    uint64_t now = era;
    if (thread->era == now || !agent_is_active() || streams_captures || quiet_until ||
        !gate_is_idle())
        return;
    kernels_refresh(thread);
    stream_forget_last(thread);
    thread->standby = gate_state() == GATE_STANDBY;
    thread->era = now;
}

/* Times put the history in order, so a kept one moves past the thread's last and the stream's. */
static void update_time(struct thread *thread, struct stream *stream)
{
    int64_t own = thread->since;
    int64_t latest = stream->latest;
    int64_t time = latest > own ? latest + HANDOVER : own + 1;
    if (!stamp_holds(&thread->stamp)) {
        int64_t reading = stamp_renew(&thread->stamp, journal_count(&thread->launches));
        time = MAXIMUM(time, reading);
    }
    thread_note(&thread->since, time);
    thread_note(&stream->latest, time);
}

/* `words` is NULL for other work than a launch. */
static bool admit(struct thread *thread, const struct hook *hook, const word *words, word handle,
                  struct stream *stream, struct work *work, uint64_t *start)
{
    update_time(thread, stream);
    thread_enter(thread, hook->name, handle);
    quiet_announce_entry(thread);
    if (SELDOM(thread->era != era))
        return false;
    *start = stream_submitted(stream);
    if (!words) {
        *work = (struct work){.weight = QUEUE_ENTRY, .copies = hook->kind == HOOK_COPY};
        return !SELDOM(!pacing_is_clear(stream, *start + work->weight));
    }
    const struct cached_kernel *kernel = kernel_cached(thread, words[LAUNCH_FUNCTION]);
    if (SELDOM(!kernel) || SELDOM(!kernel->routine) || SELDOM(!journal_is_open(&thread->launches)))
        return false;
    *work = (struct work){.weight = kernel->weight, .launches = 1};
    uint64_t position = *start + work->weight;
    if (SELDOM(!pacing_is_clear(stream, position)))
        return false;
    struct launch_call call = {hook->name, kernel->name, words, handle, NULL};
    journal_add(&thread->launches, call, stream, thread->since, position);
    return true;
}

/* As a handler does, for a call that has failed or during which the era has ended. */
RARE static int end_with_care(struct thread *thread, struct stream *stream, struct work work,
                              int result)
{
    inside_agent = true;
    if (work.launches)
        launch_account(thread, stream, &work, result);
    else if (result == DRIVER_SUCCESS)
        stream_count(thread, stream, &work);
    result = hook_leave(thread, result);
    inside_agent = false;
    return result;
}

static bool try_work(const struct call *call, const word *words, word handle, int *result)
{
    /* The driver's first look at a function mostly misses the cache. Begun now, that wait runs
     * beside the hook's own. A handle that is no address does no harm. */
    if (words)
        __builtin_prefetch((void *)words[LAUNCH_FUNCTION]); // NOLINT(performance-no-int-to-ptr)
    struct thread *thread = this_thread;
    if (SELDOM(!thread) || SELDOM(thread->call))
        return false;
    struct stream *stream = stream_find_again(thread, handle);
    if (SELDOM(!stream))
        return false;
    struct work work;
    uint64_t start;
    if (SELDOM(!admit(thread, call->hook, words, handle, stream, &work, &start))) {
        quiet_leave_driver(thread);
        thread_leave(thread);
        return false;
    }
    *result = hook_invoke(call->real, call->hook->arity, call->arguments);
    quiet_leave_driver(thread);
    if (SELDOM(*result != DRIVER_SUCCESS) || SELDOM(thread->era != era)) {
        *result = end_with_care(thread, stream, work, *result);
        return true;
    }
    stream_count_from(thread, stream, &work, start);
    thread_leave(thread);
    return true;
}

/* An attach ends the era long before its detach, so in standby this need not be announced. */
static bool try_switch(const struct call *call, int *result)
{
    struct thread *thread = this_thread;
    if (SELDOM(!thread) || SELDOM(thread->era != era) || SELDOM(!thread->standby))
        return false;
    stream_forget_last(thread);
    *result = hook_invoke(call->real, 1, call->arguments);
    return true;
}

bool routine_suits(const struct hook *hook)
{
    if (hook->kind == HOOK_COPY || hook->kind == HOOK_ENQUEUE)
        return hook->stream != NO_STREAM;
    return hook->kind == HOOK_LAUNCH || hook->kind == HOOK_LAUNCH_CONFIGURED ||
           hook->kind == HOOK_SWITCH_CONTEXT;
}

bool routine_try(const struct call *call, int *result)
{
    const struct hook *hook = call->hook;
    if (hook->kind == HOOK_SWITCH_CONTEXT)
        return try_switch(call, result);
    word handle = call_stream(call);
    if (hook->kind != HOOK_LAUNCH_CONFIGURED)
        return try_work(call, hook->kind == HOOK_LAUNCH ? call->arguments : NULL, handle, result);
    word words[LAUNCH_WORDS];
    return launch_spell_out(call, words, &handle) && try_work(call, words, handle, result);
}

BUSY_PATH static bool try_marker(const char *name, word handle)
{
    struct thread *thread = this_thread;
    if (!thread || thread->call || thread->era != era)
        return false;
    /* routine_try has just looked this one up. With room before its checkpoint, none is due. */
    const struct stream *last = thread->last_stream;
    if (!last || pacing_is_clear(last, stream_submitted(last) + 1))
        return false;
    int saved_errno = errno;
    thread_enter(thread, name, handle);
    struct stream *stream = stream_find(thread, handle, false);
    bool marked = stream && pacing_mark(stream);
    thread_leave(thread);
    errno = saved_errno;
    return marked;
}

/* A configured launch may overlap the one before it, which a marker would prevent. */
bool routine_make_way(const struct call *call)
{
    return call->hook->kind == HOOK_LAUNCH && try_marker(call->hook->name, call_stream(call));
}
