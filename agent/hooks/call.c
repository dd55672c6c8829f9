#include "agent/hooks/call.h"

#include <errno.h>

#include "agent/gate/gate.h"
#include "agent/gate/hold.h"
#include "agent/hooks/agent.h"
#include "agent/queue/sticky.h"
#include "base/clock.h"
#include "base/scope.h"

#define AS_ELEMENT(n) call->arguments[n]
#define AS_ELEMENT_NONE

static record_offset name_of(const struct hook *hook)
{
    static _Atomic record_offset names[HOOK_COUNT];
    _Atomic record_offset *name = &names[hook->id];
    if (!*name)
        *name = store_text(hook->name);
    return *name;
}

bool call_begin(struct call *call, bool needs_agent)
{
    const struct hook *hook = call->hook;
    call->saved_errno = errno;
    if (inside_agent || (needs_agent && !agent_is_active()))
        return false;
    inside_agent = true;
    if (!needs_agent)
        return true;
    call->thread = thread_current();
    if (!call->thread) {
        inside_agent = false;
        return false;
    }
    thread_enter(call->thread, name_of(hook), hook->stream == NO_STREAM ? 0 : call_stream(call));
    /* A handler asks the driver things of its own. */
    if (hold_wait(false))
        call->thread->admitted = clock_now();
    return true;
}

int call_end(struct call *call, int result)
{
    if (call->thread) {
        result = gate_correct_result(result);
        thread_leave(call->thread);
        if (SELDOM(result == DRIVER_DEINITIALIZED))
            agent_await_exit();
        if (SELDOM(result != DRIVER_SUCCESS) && driver_is_sticky(result))
            sticky_report(call->hook->name, result,
                          call->hook->stream == NO_STREAM
                              ? NULL
                              : stream_find(call->thread, call_stream(call), false));
    }
    inside_agent = false;
    errno = call->saved_errno;
    return result;
}

void call_enter_driver(struct call *call)
{
    struct thread *thread = call->thread;
    thread->in_driver = true;
    while (SELDOM(hold_applies(thread->adds_work))) {
        thread->in_driver = false;
        hold_wait(thread->adds_work);
        thread->admitted = clock_now();
        thread->in_driver = true;
    }
}

static int invoke(const struct call *call)
{
#define INVOKE(n) \
    case n:       \
        return ((int (*)(EACH_##n(AS_PARAMETER)))call->real)(EACH_##n(AS_ELEMENT))
    switch (call->hook->arity) {
        INVOKE(0);
        INVOKE(1);
        INVOKE(2);
        INVOKE(3);
        INVOKE(4);
        INVOKE(5);
        INVOKE(6);
        INVOKE(7);
        INVOKE(8);
        INVOKE(9);
        INVOKE(10);
        INVOKE(11);
    default:
        return DRIVER_NOT_SUPPORTED;
    }
}

static int invoke_waiting(const struct call *call)
{
    stack_bookmark_set(&call->thread->bookmark);
    int result = invoke(call);
    stack_bookmark_clear(&call->thread->bookmark);
    return result;
}

int call_invoke(struct call *call)
{
    errno = call->saved_errno;
    int result = call->thread && call->thread->waits_for ? invoke_waiting(call) : invoke(call);
    call->saved_errno = errno;
    return result;
}

int call_forward(struct call *call)
{
    call_enter_driver(call);
    int result = call_invoke(call);
    store_note(&call->thread->in_driver, false);
    return result;
}

/* These calls can be repeated, and the second answer comes from the context that failed. */
int call_confirm(struct call *call, int result, unsigned faults)
{
    if (result != DRIVER_SUCCESS || !gate_fault_was_hidden(faults))
        return result;
    hold_wait(false);
    return call_invoke(call);
}

/* Such a call is no obstacle to an attach once it has started. */
int call_observe(struct call *call)
{
    unsigned faults = gate_faults_delivered();
    return call_confirm(call, call_invoke(call), faults);
}

void call_waits_for_context(struct call *call, word context, bool certainly)
{
    store_note(&call->thread->context, context);
    store_note(&call->thread->synchronizes, certainly);
    store_note(&call->thread->waits_for, WAITS_FOR_CONTEXT);
}

void call_waits_for_stream(struct call *call, record_offset stream, uint64_t position,
                           bool certainly)
{
    bool is_legacy = call->thread->record->stream == DRIVER_STREAM_LEGACY;
    store_note(&call->thread->context, is_legacy ? driver_context() : 0);
    store_note(&call->thread->stream, stream);
    store_note(&call->thread->position, position);
    store_note(&call->thread->synchronizes, certainly);
    store_note(&call->thread->waits_for, WAITS_FOR_STREAM);
}

void call_stops_waiting(struct call *call)
{
    call->thread->waits_for = WAITS_FOR_NOTHING;
    call->thread->in_driver = false;
    call->thread->admitted = clock_now();
}
