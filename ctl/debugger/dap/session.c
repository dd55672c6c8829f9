/* A session's beginning and end, and following the program in between. */
#include <string.h>

#include "ctl/client/agents.h"
#include "ctl/debugger/dap/adapter.h"
#include "ctl/debugger/dap/attached.h"

enum {
    /* More than a pipe holds, and few enough that a talkative program cannot keep requests out. */
    OUTPUT_CHUNKS_AT_ONCE = 16
};

bool request_initialize(struct adapter *adapter, json_object *arguments, json_object *body,
                        struct error *error)
{
    static const char *const capabilities[] = {
        "supportsConfigurationDoneRequest",
        "supportsFunctionBreakpoints",
        "supportsConditionalBreakpoints",
        "supportsHitConditionalBreakpoints",
        "supportsInstructionBreakpoints",
        "supportsEvaluateForHovers",
        "supportsSetVariable",
        "supportsSetExpression",
        "supportsValueFormattingOptions",
        "supportsExceptionInfoRequest",
        "supportsSteppingGranularity",
        "supportsDisassembleRequest",
        "supportsReadMemoryRequest",
        "supportsWriteMemoryRequest",
        "supportsDelayedStackTraceLoading",
        "supportTerminateDebuggee",
    };
    bool lines_start_at_one = true;
    if (!json_read_boolean(arguments, "linesStartAt1", &lines_start_at_one, error))
        return false;
    if (strcmp(json_text(arguments, "pathFormat", "path"), "path") != 0)
        return fail(error, ERROR_USAGE, "the only pathFormat is \"path\"");
    adapter->line_shift = !lines_start_at_one;

    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        json_set_boolean(body, capabilities[i], true);
    json_object *filters = json_set(body, "exceptionBreakpointFilters", json_object_new_array());
    json_object *faults = json_push(filters, json_object_new_object());
    json_set_text(faults, "filter", "faults");
    json_set_text(faults, "label", "GPU faults");
    json_set_text(faults, "description",
                  "Stay attached, which slows launches, and stop at an illegal address, an assert "
                  "or a trap. With any breakpoint set, faults stop anyway.");
    json_set_boolean(faults, "default", true);
    return true;
}

static bool read_configuration(struct adapter *adapter, json_object *arguments, struct error *error)
{
    if (adapter->begun)
        return fail(error, ERROR_STATE, "an adapter debugs one process only");
    adapter->remote = json_length(json_get(arguments, "via")) > 0;
    json_object *map = json_get(arguments, "sourceMap");
    if (map && !json_object_is_type(map, json_type_object))
        return fail(error, ERROR_USAGE, "\"sourceMap\" must be an object");
    if (map) {
        json_object_object_foreach (map, compiled, local) {
            if (!json_object_is_type(local, json_type_string))
                return fail(error, ERROR_USAGE, "\"sourceMap\" must map folders to folders");
            if (!source_map_add(&adapter->sources, compiled, json_object_get_string(local), error))
                return false;
        }
    }
    return json_read_boolean(arguments, "force", &adapter->force, error) &&
           json_read_boolean(arguments, "stopOnEntry", &adapter->stop_on_entry, error);
}

static void drop_agent(struct adapter *adapter)
{
    client_destroy(TAKE(adapter->debuggee.client));
    adapter->step = 0;
    breakpoints_clear(adapter);
    execution_forget_stop(adapter);
    debuggee_forget(&adapter->debuggee);
}

static bool adopt_agent(struct adapter *adapter, struct client *client, struct error *error)
{
    adapter->debuggee.client = client;
    if (client)
        client_set_force(client, adapter->force);
    if (client && debuggee_subscribe(&adapter->debuggee, error))
        return true;
    drop_agent(adapter);
    return false;
}

bool request_attach(struct adapter *adapter, json_object *arguments, json_object *body,
                    struct error *error)
{
    (void)body;
    json_object *pid = json_get(arguments, "pid");
    if (!pid)
        pid = json_get(arguments, "processId");
    const char *target = pid ? json_object_get_string(pid) : adapter->target;
    if (!read_configuration(adapter, arguments, error) ||
        !adopt_agent(adapter, agents_connect(target, adapter->debuggee.deadline, error), error))
        return false;
    adapter->begun = true;
    adapter->initialized = true;
    adapter_event(adapter, "initialized");
    return true;
}

bool request_launch(struct adapter *adapter, json_object *arguments, json_object *body,
                    struct error *error)
{
    (void)body;
    bool debugged = !json_boolean(arguments, "noDebug");
    if (!read_configuration(adapter, arguments, error) ||
        !program_start(&adapter->program, adapter->runner, arguments, debugged, error))
        return false;
    adapter->begun = true;
    adapter->seeking = debugged;
    json_object *process = adapter_event(adapter, "process");
    json_set_text(process, "name", json_text(arguments, "program", ""));
    json_set_integer(process, "systemProcessId", adapter->program.pid);
    json_set_boolean(process, "isLocalProcess", !adapter->remote);
    json_set_text(process, "startMethod", "launch");
    return true;
}

bool request_configuration_done(struct adapter *adapter, json_object *arguments, json_object *body,
                                struct error *error)
{
    (void)arguments;
    (void)body;
    adapter->configured = true;
    /* Failing would end the session, which is of use without the pause too. */
    if (adapter->stop_on_entry && !debuggee_tell(&adapter->debuggee, "pause", NULL, error))
        adapter_say(adapter, "Cannot pause: %s", adapter_explain(error));
    execution_synchronize(adapter);
    return true;
}

/* Closing the connection ends our own stop, but one from `run --break` is the lease's. */
static void let_run(struct adapter *adapter)
{
    if (!adapter->debuggee.client)
        return;
    breakpoints_clear(adapter);
    if (adapter->stop)
        debuggee_tell(&adapter->debuggee, "continue", NULL, NULL);
}

void session_end(struct adapter *adapter, bool terminate)
{
    if (adapter->stop)
        let_run(adapter);
    drop_agent(adapter);
    int status;
    if (terminate)
        program_terminate(&adapter->program);
    program_ended(&adapter->program, &status);
    program_deinit(&adapter->program);
}

bool request_disconnect(struct adapter *adapter, json_object *arguments, json_object *body,
                        struct error *error)
{
    (void)body;
    bool attached = !adapter->program.pid;
    bool terminate = !attached;
    if (!json_read_boolean(arguments, "terminateDebuggee", &terminate, error))
        return false;
    bool obeyed = true;
    /* A restart attaches to the same process again. */
    if (attached && terminate && adapter->debuggee.client && !json_boolean(arguments, "restart")) {
        let_run(adapter);
        execution_forget_stop(adapter);
        obeyed = attached_terminate(adapter->debuggee.client, adapter->debuggee.deadline, error);
    }
    session_end(adapter, terminate);
    adapter->done = true;
    return obeyed;
}

bool request_terminate(struct adapter *adapter, json_object *arguments, json_object *body,
                       struct error *error)
{
    (void)arguments;
    (void)body;
    if (!adapter->program.pid)
        return fail(error, ERROR_STATE, "only a program that the adapter launched can be ended");
    program_terminate(&adapter->program);
    return true;
}

static void follow_program(struct adapter *adapter)
{
    int status = 0;
    /* First, so that whatever an ended program printed is in the pipes. */
    bool ended = program_ended(&adapter->program, &status);
    for (size_t i = 0; i < COUNT_OF(adapter->program.outputs); i++) {
        struct program_output *output = &adapter->program.outputs[i];
        json_object *text;
        for (int chunk = 0; chunk < OUTPUT_CHUNKS_AT_ONCE && (text = program_read(output));
             chunk++) {
            json_object *body = adapter_event(adapter, "output");
            json_set_text(body, "category", output->category);
            json_set(body, "output", text);
        }
    }
    if (ended) {
        adapter->seeking = false;
        drop_agent(adapter);
        json_set_integer(adapter_event(adapter, "exited"), "exitCode", status);
        adapter_event(adapter, "terminated");
    } else if (adapter->seeking && adopt_agent(adapter, program_connect(&adapter->program), NULL)) {
        adapter->seeking = false;
        execution_synchronize(adapter);
    }
}

/* Whether the event can mean that the stop has changed. */
static bool take_event(struct adapter *adapter, json_object *event)
{
    const char *kind = json_text(event, "kind", "");
    debuggee_notice(&adapter->debuggee, event);
    if (strcmp(kind, "breakpoint") == 0)
        breakpoints_notice(adapter, event);
    else if (strcmp(kind, "report") == 0)
        adapter_say(adapter, "Saved %s", json_text(event, "path", ""));
    else if (strcmp(kind, "log") == 0 && !adapter->program.pid)
        adapter_say(adapter, "%s", json_text(event, "message", ""));
    return strcmp(kind, "stop") == 0 || strcmp(kind, "resume") == 0 || strcmp(kind, "dropped") == 0;
}

static void follow_agent(struct adapter *adapter)
{
    struct client *client = adapter->debuggee.client;
    /* Asking about a stop also renews its lease. */
    bool unsure = adapter->stop != NULL;
    for (;;) {
        SCOPED_JSON json_object *event = client_event(client, 0, NULL);
        if (event) {
            unsure |= take_event(adapter, event);
        } else if (adapter->step && client_answered(client, adapter->step)) {
            execution_finish_step(adapter);
        } else if (unsure) {
            /* This can queue more events, which polling would not show. */
            execution_synchronize(adapter);
            unsure = false;
        } else {
            break;
        }
    }
    if (!client_closed(client))
        return;
    drop_agent(adapter);
    if (!adapter->program.pid)
        adapter_event(adapter, "terminated");
}

void session_follow(struct adapter *adapter)
{
    follow_program(adapter);
    if (adapter->debuggee.client)
        follow_agent(adapter);
}
