/* Stops, and the requests that end or make one. */
#include <string.h>

#include "ctl/debugger/dap/adapter.h"
#include "ctl/render/text.h"

void execution_forget_stop(struct adapter *adapter)
{
    json_object_put(TAKE(adapter->stop));
    view_deinit(&adapter->view);
}

static bool stopped_for(json_object *stop, const char *reason)
{
    return strcmp(json_text(stop, "reason", ""), reason) == 0;
}

static void describe_hit(struct adapter *adapter, json_object *stop, json_object *body)
{
    static const char *const reasons[] = {
        [BREAKPOINT_SOURCE] = "breakpoint",
        [BREAKPOINT_FUNCTION] = "function breakpoint",
        [BREAKPOINT_INSTRUCTION] = "instruction breakpoint",
        [BREAKPOINT_ENTRY] = "entry",
    };
    int64_t number = json_integer(stop, "breakpoint", 0);
    const struct adapter_breakpoint *own = breakpoints_find(adapter, number);
    json_set_text(body, "reason", own ? reasons[own->kind] : "breakpoint");
    if (own && own->kind != BREAKPOINT_ENTRY)
        json_push(json_set(body, "hitBreakpointIds", json_object_new_array()),
                  json_object_new_int64(number));
}

static void announce(struct adapter *adapter, json_object *stop)
{
    execution_forget_stop(adapter);
    adapter->stop = json_object_get(stop);
    if (json_get(stop, "note"))
        adapter_say(adapter, "%s", json_text(stop, "note", ""));

    json_object *body = adapter_event(adapter, "stopped");
    json_set_integer(body, "threadId", FOCUS_THREAD);
    json_set_boolean(body, "allThreadsStopped", true);
    json_set_text(body, "reason", stopped_for(stop, "step") ? "step" : "pause");
    if (stopped_for(stop, "breakpoint")) {
        describe_hit(adapter, stop, body);
    } else if (stopped_for(stop, "fault")) {
        json_set_text(body, "reason", "exception");
        json_set_text(body, "text", json_text(stop, "exception", NULL));
    } else if (stopped_for(stop, "module")) {
        json_set_text(body, "description", "Paused at a module load");
    }
}

/* The program is held before its first kernel until the editor has sent its breakpoints. */
static void pass_start(struct adapter *adapter)
{
    if (!adapter->initialized)
        adapter_event(adapter, "initialized");
    adapter->initialized = true;
    struct error error = {0};
    if (adapter->configured &&
        !((!adapter->stop_on_entry || breakpoints_add_entry(adapter, &error)) &&
          debuggee_tell(&adapter->debuggee, "continue", NULL, &error)))
        adapter_say(adapter, "The program is still held: %s", adapter_explain(&error));
}

void execution_synchronize(struct adapter *adapter)
{
    SCOPED_JSON json_object *stop = NULL;
    if (adapter->step || !debuggee_stop(&adapter->debuggee, adapter->stop != NULL, &stop, NULL) ||
        json_integer(stop, "id", 0) == json_integer(adapter->stop, "id", 0))
        return;
    if (stopped_for(stop, "start") || (stop && !adapter->initialized)) {
        pass_start(adapter);
    } else if (stop && adapter->configured) {
        announce(adapter, stop);
    } else if (!stop) {
        execution_forget_stop(adapter);
        json_object *body = adapter_event(adapter, "continued");
        json_set_integer(body, "threadId", FOCUS_THREAD);
        json_set_boolean(body, "allThreadsContinued", true);
    }
}

bool request_continue(struct adapter *adapter, json_object *arguments, json_object *body,
                      struct error *error)
{
    (void)arguments;
    if (!debuggee_tell(&adapter->debuggee, "continue", NULL, error))
        return false;
    execution_forget_stop(adapter);
    json_set_boolean(body, "allThreadsContinued", true);
    return true;
}

bool request_pause(struct adapter *adapter, json_object *arguments, json_object *body,
                   struct error *error)
{
    (void)arguments;
    (void)body;
    if (adapter->step)
        return true; /* it ends in a stop, at the latest when its time is up */
    if (!debuggee_tell(&adapter->debuggee, "pause", NULL, error))
        return false;
    execution_synchronize(adapter);
    return true;
}

/* The editor expects the response first and the stop afterwards, and a step can take seconds. */
static bool start_step(struct adapter *adapter, json_object *arguments, const char *unit,
                       struct error *error)
{
    json_object *at = NULL;
    if (!threads_selector(adapter, json_integer(arguments, "threadId", FOCUS_THREAD), &at, error))
        return false;
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set(params, "at", json_object_get(at));
    json_set_text(params, "by", unit);
    if (!client_send(adapter->debuggee.client, "step", params, adapter->debuggee.deadline,
                     &adapter->step, error))
        return false;
    execution_forget_stop(adapter);
    return true;
}

void execution_finish_step(struct adapter *adapter)
{
    struct error error = {0};
    SCOPED_JSON json_object *stop =
        client_receive(adapter->debuggee.client, adapter->step, 0, &error);
    adapter->step = 0;
    if (!stop)
        adapter_say(adapter, "Cannot step: %s", error.message);
    /* After a failure this shows the old stop again. */
    execution_synchronize(adapter);
}

static const char *unit_or_instruction(json_object *arguments, const char *unit)
{
    return strcmp(json_text(arguments, "granularity", ""), "instruction") == 0 ? "instruction"
                                                                               : unit;
}

bool request_next(struct adapter *adapter, json_object *arguments, json_object *body,
                  struct error *error)
{
    (void)body;
    return start_step(adapter, arguments, unit_or_instruction(arguments, "next"), error);
}

bool request_step_in(struct adapter *adapter, json_object *arguments, json_object *body,
                     struct error *error)
{
    (void)body;
    return start_step(adapter, arguments, unit_or_instruction(arguments, "line"), error);
}

bool request_step_out(struct adapter *adapter, json_object *arguments, json_object *body,
                      struct error *error)
{
    (void)body;
    return start_step(adapter, arguments, "finish", error);
}

bool request_exception_info(struct adapter *adapter, json_object *arguments, json_object *body,
                            struct error *error)
{
    (void)arguments;
    json_object *stop = adapter->stop;
    if (!stopped_for(stop, "fault"))
        return fail(error, ERROR_STATE, "the GPU did not stop for a fault");
    json_set_text(body, "exceptionId", json_text(stop, "exception", "fault"));
    json_set_text(body, "breakMode", "always");
    json_set_format(body, "description", "%s at %s. The program fails once it continues.",
                    json_text(stop, "exception", "fault"),
                    json_get(stop, "pc") ? text_source(stop).text : "an unknown instruction");
    return true;
}
