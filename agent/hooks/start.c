/* The calls that matter before the agent has started. */
#include "agent/gpu/readiness.h"
#include "agent/hooks/agent.h"
#include "agent/hooks/handlers.h"
#include "agent/queue/scale.h"

/* CUcoredumpSettings */
enum {
    CORE_DUMP_ON_EXCEPTION = 1,
    CORE_DUMP_ON_REQUEST = 4,
};

int handle_init(struct call *call)
{
    if (!agent_is_wanted())
        return call_invoke(call);
    scale_begin();
    int result = call_invoke(call);
    scale_end();
    if (result == DRIVER_SUCCESS)
        agent_start();
    return result;
}

int handle_core_dumps(struct call *call)
{
    int result = call_invoke(call);
    uint32_t attribute = (uint32_t)call->arguments[0];
    const bool *enabled = call_pointer(call, 1);
    if (result == DRIVER_SUCCESS && enabled &&
        (attribute == CORE_DUMP_ON_EXCEPTION || attribute == CORE_DUMP_ON_REQUEST) && *enabled)
        readiness_note_core_dumps();
    return result;
}
