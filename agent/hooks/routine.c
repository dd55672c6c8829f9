#include "agent/hooks/routine.h"

#include "agent/agent.h"
#include "agent/debugger/gate.h"
#include "agent/era.h"
#include "agent/hooks/launch.h"
#include "agent/host/kernels.h"
#include "agent/host/pacing.h"
#include "agent/host/quiet.h"
#include "base/scope.h"

#define DECLINED INT64_C(-1) /* a result is given as its 32 bits */

LAUNCH_DATA _Atomic uint64_t era = 1;

void routine_resume(struct thread *thread)
{
    uint64_t now = era;
    if (thread->era == now || !agent_is_active() || streams_captures || quiet_until ||
        !gate_is_idle())
        return;
    kernels_refresh(thread);
    stream_forget_last(thread);
    thread->era = now;
}

/* Times put different threads' launches in order, so one that follows another's needs its own. */
static int64_t time_of(struct thread *thread, const struct stream *stream)
{
    if (SELDOM(stream->caller != thread->id) || SELDOM(!stamp_holds(&thread->stamp)))
        return stamp_renew(&thread->stamp);
    return thread->since;
}

/* Returns the stream, or NULL. `words` is NULL for other work than a launch. */
static struct stream *admit(struct thread *thread, const struct hook *hook, const word *words,
                            word handle, struct work *work)
{
    struct stream *stream = stream_find_again(thread, handle);
    if (SELDOM(!stream))
        return NULL;
    int64_t now = time_of(thread, stream);
    const char *name = hook->name;
    thread_enter(thread, name, handle, now);
    quiet_announce_entry(thread);
    if (SELDOM(thread->era != era))
        return NULL;
    if (SELDOM(!words)) {
        *work = (struct work){.weight = QUEUE_ENTRY, .copies = hook->kind == HOOK_COPY};
        return pacing_is_clear(stream, work) ? stream : NULL;
    }
    const struct cached_kernel *kernel = kernel_cached(thread, words[LAUNCH_FUNCTION]);
    if (SELDOM(!kernel) || SELDOM(!kernel->routine) || SELDOM(!thread->launches.records))
        return NULL;
    *work = (struct work){.weight = kernel->weight, .launches = 1};
    if (SELDOM(!pacing_is_clear(stream, work)))
        return NULL;
    struct launch_call call = {name, kernel->name, words, handle, NULL};
    history_push_launch(thread, call, stream, work);
    return stream;
}

/* As a handler does, for a call that has failed or during which the era has ended. */
RARE static int end_with_care(struct thread *thread, struct stream *stream, struct work work,
                              int result)
{
    if (work.launches)
        launch_account(thread, stream, &work, result);
    else if (result == DRIVER_SUCCESS)
        stream_count(thread, stream, &work);
    return hook_leave(thread, result);
}

RARE static int64_t decline(struct thread *thread)
{
    quiet_leave_driver(thread);
    thread_leave(thread);
    inside_agent = false;
    return DECLINED;
}

BUSY_PATH static int64_t make_call(const word *arguments, const word *words, word handle,
                                   const struct hook *hook, void *real)
{
    struct thread *thread = this_thread;
    if (SELDOM(!thread) || SELDOM(inside_agent))
        return DECLINED;
    inside_agent = true;
    struct work work;
    struct stream *stream = admit(thread, hook, words, handle, &work);
    if (SELDOM(!stream))
        return decline(thread);
    int result = hook_invoke(real, HOOK_ARITY_LIMIT, arguments);
    quiet_leave_driver(thread);
    if (SELDOM(result != DRIVER_SUCCESS) || SELDOM(thread->era != era))
        result = end_with_care(thread, stream, work, result);
    else
        stream_count(thread, stream, &work);
    thread_leave(thread);
    inside_agent = false;
    return (uint32_t)result;
}

/* An attach ends the era long before its detach, so such a call need not be announced. */
static bool try_switch(const struct call *call, int *result)
{
    struct thread *thread = this_thread;
    if (SELDOM(!thread) || SELDOM(thread->era != era))
        return false;
    stream_forget_last(thread);
    *result = hook_invoke(call->real, 1, call->arguments);
    return true;
}

bool routine_try(const struct call *call, int *result)
{
    const struct hook *hook = call->hook;
    if (hook->kind == HOOK_SWITCH_CONTEXT)
        return try_switch(call, result);
    word spelled_out[LAUNCH_WORDS];
    const word *words = NULL;
    word handle = call_stream(call);
    if (hook->kind == HOOK_LAUNCH)
        words = call->arguments;
    else if (hook->kind == HOOK_LAUNCH_CONFIGURED && launch_spell_out(call, spelled_out, &handle))
        words = spelled_out;
    else if ((hook->kind != HOOK_COPY && hook->kind != HOOK_ENQUEUE) || hook->stream == NO_STREAM)
        return false;
    int64_t outcome = make_call(call->arguments, words, handle, hook, call->real);
    *result = (int)outcome;
    return !SELDOM(outcome < 0);
}
