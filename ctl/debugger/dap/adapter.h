/* The state of `warpspy dap` (docs/editors.md), shared by the files that answer its requests. The
 * main thread only. */
#pragma once

#include "ctl/debugger/dap/program.h"
#include "ctl/debugger/debuggee.h"
#include "ctl/debugger/source.h"

enum {
    FOCUS_THREAD = 1 /* the id of the thread in focus, and of the GPU as a whole while it runs */
};

enum breakpoint_kind {
    BREAKPOINT_SOURCE,
    BREAKPOINT_FUNCTION,
    BREAKPOINT_INSTRUCTION,
    BREAKPOINT_ENTRY, /* the adapter's own, for stopOnEntry */
};

struct adapter_breakpoint {
    enum breakpoint_kind kind;
    char *source;        /* the editor's path; "" for the other kinds */
    json_object *params; /* of its `break` request */
    json_object *state;  /* the agent's latest word on it */
};

struct adapter_frame {
    int64_t thread;
    size_t level;
};

enum container_kind {
    CONTAINER_SCOPE,
    CONTAINER_REGISTERS,
    CONTAINER_MEMBERS,
    CONTAINER_ELEMENTS,
};

/* Something that the editor can expand. */
struct adapter_container {
    struct adapter_frame frame;
    enum container_kind kind;
    enum variables_scope scope;
    char *expression;
    json_object *served; /* from the names that the editor was given to expressions */
};

/* What the editor's ids refer to until the GPU runs again. An id is an index plus one. */
struct adapter_view {
    json_object *threads; /* `name`, and `at`, a selector; NULL until the editor asks */
    VECTOR(struct adapter_frame) frames;
    VECTOR(struct adapter_container) containers;
};

struct adapter {
    const char *target;       /* -p */
    int64_t timeout;          /* for each request */
    struct debuggee debuggee; /* owns its client, which is NULL without an agent */
    program_runner *runner;
    struct program program;
    source_map sources;
    json_object *served_sources; /* paths, by sourceReference minus one */
    VECTOR(struct adapter_breakpoint) breakpoints;
    json_object *stop; /* the one that the editor has been told of; NULL while running */
    struct adapter_view view;
    int64_t step; /* the agent's id for the step under way, or 0 */

    int64_t sequence;
    json_object *events; /* held back until the response that caused them has gone */
    int64_t line_shift;  /* what the editor's line numbers lack to start at 1 */
    bool remote;         /* the editor's files are on another machine */
    bool stop_on_entry;
    bool force;
    bool begun;       /* by attach or launch */
    bool seeking;     /* the agent of a launched program */
    bool initialized; /* the editor has been asked for its breakpoints */
    bool configured;  /* and has sent them */
    bool done;
};

/* Answers requests on standard input until the editor leaves. */
bool adapter_serve(const char *target, int64_t timeout, program_runner *runner,
                   struct error *error);

/* `arguments` is borrowed and may be NULL; the answer goes into `body`. */
typedef bool adapter_request(struct adapter *adapter, json_object *arguments, json_object *body,
                             struct error *error);

/* adapter.c. Queues an event and gives its body, borrowed. */
json_object *adapter_event(struct adapter *adapter, const char *name);
void adapter_say(struct adapter *adapter, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* An error's message, to which a refused attach adds how to force one. */
const char *adapter_explain(struct error *error);

/* session.c */
adapter_request request_initialize, request_attach, request_launch, request_configuration_done,
    request_disconnect, request_terminate;
/* Follows the launched program and the agent. Never waits for the GPU. */
void session_follow(struct adapter *adapter);
/* Leaves the job running, or ends a launched one. */
void session_end(struct adapter *adapter, bool terminate);

/* execution.c */
adapter_request request_continue, request_pause, request_next, request_step_in, request_step_out,
    request_exception_info;
/* Tells the editor if the agent's stop is not the one it knows. */
void execution_synchronize(struct adapter *adapter);
/* Takes the result of the step under way, which has come. */
void execution_finish_step(struct adapter *adapter);
/* Drops the stop, and every id that lasts as long. */
void execution_forget_stop(struct adapter *adapter);

/* breakpoints.c */
adapter_request request_set_breakpoints, request_set_function_breakpoints,
    request_set_instruction_breakpoints, request_set_exception_breakpoints;
bool breakpoints_add_entry(struct adapter *adapter, struct error *error);
const struct adapter_breakpoint *breakpoints_find(const struct adapter *adapter, int64_t number);
void breakpoints_notice(struct adapter *adapter, json_object *event);
void breakpoints_clear(struct adapter *adapter);

/* threads.c */
adapter_request request_threads, request_stack_trace, request_source;
/* Gives a borrowed selector, which is NULL for the focus. */
bool threads_selector(struct adapter *adapter, int64_t thread, json_object **at,
                      struct error *error);
/* Sets `key` to the source of an object's `file`, and `line`, if it has them. */
void threads_set_source(struct adapter *adapter, json_object *out, const char *key,
                        json_object *place);
void view_deinit(struct adapter_view *view);

/* variables.c */
adapter_request request_scopes, request_variables, request_set_variable, request_set_expression,
    request_evaluate;

/* memory.c */
adapter_request request_read_memory, request_write_memory, request_disassemble;
/* Sets `memoryReference` if the variable stands for some memory. */
void memory_set_reference(json_object *out, json_object *variable, int64_t thread);
