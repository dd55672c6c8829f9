/* The lives of contexts. One that the debugger API has seen must end while it is attached. */
#include "agent/gate/gate.h"
#include "agent/gpu/inventory.h"
#include "agent/gpu/readiness.h"
#include "agent/hooks/handlers.h"
#include "agent/queue/green.h"
#include "agent/queue/host_functions.h"
#include "agent/queue/poller.h"
#include "agent/queue/sticky.h"
#include "agent/record/kernels.h"
#include "agent/runtime/events.h"

enum {
    DEVICE_LIMIT = 64
};

/* The runtime may hold references that it took without a hooked call, so `references` can be too
 * low. That costs a needless attach, and is safe. */
static struct primary {
    _Atomic word context; /* 0 while it is not known to be active */
    atomic_int references;
} primaries[DEVICE_LIMIT];

static void publish(const char *action, word context)
{
    json_object *event = json_object_new_object();
    json_set_text(event, "action", action);
    json_set_hex(event, "context", context);
    events_publish("context", event);
}

static struct primary *primary_of(word device)
{
    return &primaries[(uint32_t)device % DEVICE_LIMIT];
}

/* Like any hooked call it waits out a detach, which could block this one for half a minute. */
int handle_switch_context(struct call *call)
{
    return call_forward(call);
}

/* While the program holds a reference, so that the agent's own is never the last. */
static word primary_context(int device)
{
    word context = 0;
    if (driver.primary_retain(&context, device) == DRIVER_SUCCESS)
        driver.primary_release(device);
    return context;
}

static word context_made_by(const struct call *call)
{
    return call->hook->kind == HOOK_CREATE_GREEN ? primary_context((int)call->arguments[2])
                                                 : call_output(call);
}

static int create(struct call *call, word device)
{
    inventory_note_use((uint32_t)device);
    gate_begin_creation();
    readiness_check();
    int result = call_forward(call);
    if (result == DRIVER_SUCCESS) {
        sticky_note_creation();
        publish("created", context_made_by(call));
    }
    gate_end_creation(result == DRIVER_SUCCESS);
    return result;
}

static bool is_primary_active(int device)
{
    unsigned flags = 0;
    int active = 0;
    driver.primary_state(device, &flags, &active);
    return active;
}

/* Says whether it has ended. With `context` 0, which is meant is not known, and all on `device` are
 * given up. */
static bool destroy(struct call *call, word context, int device, int *result)
{
    bool is_green = call->hook->kind == HOOK_DESTROY_GREEN;
    bool releases = is_green || call->hook->kind == HOOK_RELEASE_PRIMARY;
    word green = is_green ? green_with_handle(call->arguments[0]).context : 0;
    call_waits_for_context(call, is_green ? green : context, !releases);
    enum gate_destruction way = gate_begin_destruction();
    *result = DRIVER_SUCCESS;
    if (way == GATE_LEAVE_CONTEXT)
        return false;
    if (way == GATE_DESTROY_DETACHED)
        readiness_give_up("a context ended while the agent could not attach, after which "
                          "attaching would crash the driver");
    streams_begin_closing(context, device);
    poller_await_question(NULL);
    *result = call_forward(call);
    bool ended = *result == DRIVER_SUCCESS && (!releases || !is_primary_active(device));
    if (*result == DRIVER_SUCCESS && is_green) {
        streams_leave_green(green);
        green_forget(green);
    }
    if (ended)
        green_forget(context);
    streams_end_closing(context, device, ended);
    host_functions_drop_leftovers();
    if (ended)
        sticky_note_destruction();
    kernels_forget_handles();
    gate_end_destruction();
    if (ended && context)
        publish("destroyed", context);
    return ended;
}

int handle_create_context(struct call *call)
{
    int result = create(call, call->arguments[call->hook->arity - 1]);
    if (result == DRIVER_SUCCESS)
        streams_note_plain_context(call_output(call));
    return result;
}

int handle_destroy_context(struct call *call)
{
    int result = DRIVER_SUCCESS;
    if (!call->arguments[0])
        return call_forward(call);
    destroy(call, call->arguments[0], -1, &result);
    return result;
}

int handle_retain_primary(struct call *call)
{
    struct primary *primary = primary_of(call->arguments[1]);
    int result = primary->context ? call_forward(call) : create(call, call->arguments[1]);
    if (result == DRIVER_SUCCESS) {
        primary->context = call_output(call);
        primary->references++;
    }
    return result;
}

int handle_reset_primary(struct call *call)
{
    struct primary *primary = primary_of(call->arguments[0]);
    word context = primary->context;
    int result = DRIVER_SUCCESS;
    if (destroy(call, context, (int)call->arguments[0], &result))
        atomic_compare_exchange_strong(&primary->context, &context, 0);
    return result;
}

int handle_release_primary(struct call *call)
{
    struct primary *primary = primary_of(call->arguments[0]);
    if (atomic_fetch_sub(&primary->references, 1) > 1)
        return call_forward(call);
    primary->references = 0;
    return handle_reset_primary(call);
}

/* A green context holds a reference to the primary one, which it may be the first to do. */
int handle_create_green(struct call *call)
{
    struct green green = {.device = (int)call->arguments[2]};
    struct primary *primary = primary_of(call->arguments[2]);
    int result = primary->context ? call_forward(call) : create(call, call->arguments[2]);
    if (result != DRIVER_SUCCESS)
        return result;
    green.handle = call_output(call);
    green.primary = primary_context(green.device);
    driver.green_context(&green.context, green.handle);
    if (green.primary && green.context) {
        green_add(green);
        primary->context = green.primary;
        primary->references++;
    }
    return result;
}

/* The debugger API may know it as a context, so it ends as one does even if the primary stays. */
int handle_destroy_green(struct call *call)
{
    struct green green = green_with_handle(call->arguments[0]);
    if (!green.handle)
        return call_forward(call);
    struct primary *primary = primary_of((word)green.device);
    if (atomic_fetch_sub(&primary->references, 1) <= 1)
        primary->references = 0;
    int result = DRIVER_SUCCESS;
    if (destroy(call, green.primary, green.device, &result))
        atomic_compare_exchange_strong(&primary->context, &green.primary, 0);
    return result;
}
