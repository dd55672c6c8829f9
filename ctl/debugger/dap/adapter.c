/* `warpspy dap`: reads requests, hands each to its handler, and writes responses and events. */
#include "ctl/debugger/dap/adapter.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "ctl/debugger/dap/framing.h"

enum {
    STARTING_POLL_MS = 20, /* a new program's socket gives no sign when it appears */
    POLL_MS = 500,
};

enum need {
    NEED_NOTHING,
    NEED_AGENT,
    NEED_STOP,
};

static const struct handler {
    const char *command;
    enum need need;
    adapter_request *answer;
} handlers[] = {
    {"initialize", NEED_NOTHING, request_initialize},
    {"attach", NEED_NOTHING, request_attach},
    {"launch", NEED_NOTHING, request_launch},
    {"configurationDone", NEED_AGENT, request_configuration_done},
    {"disconnect", NEED_NOTHING, request_disconnect},
    {"terminate", NEED_NOTHING, request_terminate},
    {"setBreakpoints", NEED_AGENT, request_set_breakpoints},
    {"setFunctionBreakpoints", NEED_AGENT, request_set_function_breakpoints},
    {"setInstructionBreakpoints", NEED_AGENT, request_set_instruction_breakpoints},
    {"setExceptionBreakpoints", NEED_AGENT, request_set_exception_breakpoints},
    {"continue", NEED_STOP, request_continue},
    {"pause", NEED_AGENT, request_pause},
    {"next", NEED_STOP, request_next},
    {"stepIn", NEED_STOP, request_step_in},
    {"stepOut", NEED_STOP, request_step_out},
    {"exceptionInfo", NEED_STOP, request_exception_info},
    {"threads", NEED_NOTHING, request_threads},
    {"stackTrace", NEED_STOP, request_stack_trace},
    {"source", NEED_NOTHING, request_source},
    {"scopes", NEED_STOP, request_scopes},
    {"variables", NEED_STOP, request_variables},
    {"setVariable", NEED_STOP, request_set_variable},
    {"setExpression", NEED_STOP, request_set_expression},
    {"evaluate", NEED_STOP, request_evaluate},
    {"readMemory", NEED_STOP, request_read_memory},
    {"writeMemory", NEED_STOP, request_write_memory},
    {"disassemble", NEED_STOP, request_disassemble},
};

json_object *adapter_event(struct adapter *adapter, const char *name)
{
    json_object *event = json_push(adapter->events, json_object_new_object());
    json_set_text(event, "type", "event");
    json_set_text(event, "event", name);
    return json_set(event, "body", json_object_new_object());
}

void adapter_say(struct adapter *adapter, const char *format, ...)
{
    SCOPED_FREE char *text = FORMATTED(format);
    json_object *body = adapter_event(adapter, "output");
    json_set_text(body, "category", "console");
    json_set_format(body, "output", "%s\n", text ? text : format);
}

const char *adapter_explain(struct error *error)
{
    if (error->code == ERROR_UNSAFE)
        error_set(error, ERROR_FAILED,
                  "%s. \"force\": true in the configuration " CLIENT_FORCE_RISK, error->message);
    return error->message;
}

static void send_message(struct adapter *adapter, json_object *message)
{
    SCOPED(buffer_deinit) struct buffer out = {0};
    json_set_integer(message, "seq", ++adapter->sequence);
    framing_put(&out, message);
    if (out.failed || !file_write_descriptor(STDOUT_FILENO, out.data, out.size))
        adapter->done = true;
}

static void send_events(struct adapter *adapter)
{
    size_t count = json_length(adapter->events);
    for (size_t i = 0; i < count; i++)
        send_message(adapter, json_at(adapter->events, i));
    if (count > 0)
        json_object_array_del_idx(adapter->events, 0, count);
}

static bool dispatch(struct adapter *adapter, const char *command, json_object *arguments,
                     json_object *body, struct error *error)
{
    for (const struct handler *handler = handlers; handler < handlers + COUNT_OF(handlers);
         handler++) {
        if (strcmp(handler->command, command) != 0)
            continue;
        if (handler->need >= NEED_AGENT && !adapter->debuggee.client)
            return fail(error, ERROR_NO_AGENT, "%s",
                        adapter->seeking ? "the program has not initialized CUDA yet"
                                         : "no process is being debugged");
        if (handler->need == NEED_STOP && !adapter->stop)
            return fail(error, ERROR_STATE, "the GPU is running");
        return handler->answer(adapter, arguments, body, error);
    }
    return fail(error, ERROR_USAGE, "the request '%s' is not supported", command);
}

static void answer(struct adapter *adapter, json_object *request)
{
    if (strcmp(json_text(request, "type", ""), "request") != 0)
        return;
    const char *command = json_text(request, "command", "");
    SCOPED_JSON json_object *response = json_object_new_object();
    json_set_text(response, "type", "response");
    json_set_integer(response, "request_seq", json_integer(request, "seq", 0));
    json_set_text(response, "command", command);

    struct error error = {0};
    json_object *body = json_set(response, "body", json_object_new_object());
    adapter->debuggee.deadline = clock_now() + adapter->timeout;
    bool success = dispatch(adapter, command, json_get(request, "arguments"), body, &error);
    json_set_boolean(response, "success", success);
    if (!success) {
        json_set_text(response, "message", adapter_explain(&error));
        json_set(response, "body", json_object_new_object());
    }
    send_message(adapter, response);
    send_events(adapter);
}

static bool read_requests(struct adapter *adapter, struct buffer *input, struct error *error)
{
    char chunk[BUFSIZ];
    ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
    if (size <= 0) {
        adapter->done = size == 0 || (errno != EINTR && errno != EAGAIN);
        return true;
    }
    buffer_append(input, chunk, (size_t)size);
    while (!adapter->done) {
        SCOPED_JSON json_object *request = NULL;
        enum message_status status = framing_take(input, &request, error);
        if (status == MESSAGE_INCOMPLETE || status == MESSAGE_TOO_LONG)
            return status == MESSAGE_INCOMPLETE && (!input->failed || fail_memory(error));
        if (status == MESSAGE_READY)
            answer(adapter, request);
        else
            adapter_say(adapter, "Ignored: %s", error->message);
    }
    return true;
}

static bool serve(struct adapter *adapter, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer input = {0};
    while (!adapter->done) {
        adapter->debuggee.deadline = clock_now() + adapter->timeout;
        session_follow(adapter);
        send_events(adapter);

        struct client *client = adapter->debuggee.client;
        struct pollfd wanted[] = {
            {.fd = STDIN_FILENO, .events = POLLIN},
            {.fd = client ? client_descriptor(client) : -1, .events = POLLIN},
            {.fd = adapter->program.outputs[0].descriptor, .events = POLLIN},
            {.fd = adapter->program.outputs[1].descriptor, .events = POLLIN},
        };
        bool expecting = adapter->program.pid && !client;
        if (poll(wanted, COUNT_OF(wanted), expecting ? STARTING_POLL_MS : POLL_MS) > 0 &&
            wanted[0].revents && !read_requests(adapter, &input, error))
            return false;
    }
    return true;
}

bool adapter_serve(const char *target, int64_t timeout, program_runner *runner, struct error *error)
{
    signal(SIGPIPE, SIG_IGN);
    struct adapter adapter = {
        .target = target,
        .timeout = timeout,
        .runner = runner,
        .program = PROGRAM_NONE,
        .served_sources = json_object_new_array(),
        .events = json_object_new_array(),
    };
    bool served = serve(&adapter, error);
    adapter.debuggee.deadline = clock_now() + adapter.timeout;
    session_end(&adapter, true);
    source_map_deinit(&adapter.sources);
    json_object_put(adapter.served_sources);
    json_object_put(adapter.events);
    return served;
}
