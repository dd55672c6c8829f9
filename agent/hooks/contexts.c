/* The lives of contexts. One that the debugger API has seen must end while it is attached. */
#include "agent/gate/gate.h"
#include "agent/hooks/hook.h"
#include "agent/queue/markers.h"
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

/* Like any hooked call it waits out a detach, which could block this one for half a minute.
 * Creating and destroying switch contexts too. */
int handle_switch_context(struct call *call)
{
    stream_forget_last(call->thread);
    return call_forward(call);
}

static int create(struct call *call)
{
    gate_begin_creation();
    int result = handle_switch_context(call);
    if (result == DRIVER_SUCCESS)
        publish("created", call_output(call));
    gate_end_creation(result == DRIVER_SUCCESS);
    return result;
}

/* With `context` 0, which context is meant is not known, and all on `device` are given up. */
static int destroy(struct call *call, word context, int device)
{
    markers_close(context, device);
    int result = DRIVER_SUCCESS;
    if (gate_begin_destruction()) {
        result = handle_switch_context(call);
        gate_end_destruction();
    }
    markers_forget(context, device);
    kernels_forget_handles();
    if (result == DRIVER_SUCCESS && context)
        publish("destroyed", context);
    return result;
}

int handle_create_context(struct call *call)
{
    return create(call);
}

int handle_destroy_context(struct call *call)
{
    return call->arguments[0] ? destroy(call, call->arguments[0], -1) : call_forward(call);
}

int handle_retain_primary(struct call *call)
{
    struct primary *primary = primary_of(call->arguments[1]);
    int result = primary->context ? call_forward(call) : create(call);
    if (result == DRIVER_SUCCESS) {
        primary->context = call_output(call);
        primary->references++;
    }
    return result;
}

int handle_reset_primary(struct call *call)
{
    word device = call->arguments[0];
    return destroy(call, atomic_exchange(&primary_of(device)->context, 0), (int)device);
}

int handle_release_primary(struct call *call)
{
    struct primary *primary = primary_of(call->arguments[0]);
    if (atomic_fetch_sub(&primary->references, 1) > 1)
        return call_forward(call);
    primary->references = 0;
    return handle_reset_primary(call);
}
