/* Work for the debugger thread. Whoever submits a request fills in the first part, may set
 * `abandoned` at any time, and touches nothing else until `done`. */
#pragma once

#include <stdatomic.h>

#include "agent/control/owners.h"
#include "agent/runtime/settings.h"
#include "base/buffer.h"
#include "base/json.h"
#include "snapshot/snapshot.h"

/* What is arranged before a method runs. */
enum method_needs {
    NEEDS_NOTHING,
    NEEDS_ATTACH,     /* unless there is no context */
    NEEDS_SUSPENSION, /* likewise */
    NEEDS_STOP,
};

struct request;

struct method {
    const char *name;
    enum allow allow;
    enum method_needs needs;
    bool (*run)(struct request *request, struct error *error);
};

struct request {
    struct request *next;
    const struct method *method;
    json_object *params; /* owned; may be NULL */
    const char *trigger; /* for a dump */
    owner_id owner;
    int64_t made;
    int64_t deadline;
    int wakeup; /* signalled when it is done */
    atomic_bool abandoned;
    atomic_bool done;

    bool succeeded;
    struct error error;
    json_object *result;
    struct snapshot snapshot; /* from a dump */
    struct buffer bytes;      /* for the connection to hold */
};

/* NULL when there is none. */
const struct method *method_named(const char *name);

/* Any thread. */
struct request *request_create(const struct method *method, json_object *params, int wakeup);
void request_destroy(struct request *request);

/* Whether long work should end now, so that its answer is still wanted when it comes. */
bool request_is_late(const struct request *request);

#define METHODS(X)                                \
    X(dump, ALLOW_INSPECT, NEEDS_NOTHING)         \
    X(core, ALLOW_CONTROL, NEEDS_SUSPENSION)      \
    X(attach, ALLOW_CONTROL, NEEDS_ATTACH)        \
    X(detach, ALLOW_CONTROL, NEEDS_NOTHING)       \
    X(hold, ALLOW_CONTROL, NEEDS_ATTACH)          \
    X(pause, ALLOW_CONTROL, NEEDS_SUSPENSION)     \
    X(continue, ALLOW_CONTROL, NEEDS_NOTHING)     \
    X(break, ALLOW_CONTROL, NEEDS_SUSPENSION)     \
    X(breakpoints, ALLOW_INSPECT, NEEDS_NOTHING)  \
    X(delete, ALLOW_CONTROL, NEEDS_NOTHING)       \
    X(enable, ALLOW_CONTROL, NEEDS_NOTHING)       \
    X(disable, ALLOW_CONTROL, NEEDS_NOTHING)      \
    X(step, ALLOW_CONTROL, NEEDS_STOP)            \
    X(until, ALLOW_CONTROL, NEEDS_STOP)           \
    X(focus, ALLOW_INSPECT, NEEDS_SUSPENSION)     \
    X(contexts, ALLOW_INSPECT, NEEDS_ATTACH)      \
    X(modules, ALLOW_INSPECT, NEEDS_ATTACH)       \
    X(image, ALLOW_INSPECT, NEEDS_ATTACH)         \
    X(backtrace, ALLOW_INSPECT, NEEDS_SUSPENSION) \
    X(registers, ALLOW_INSPECT, NEEDS_SUSPENSION) \
    X(memory, ALLOW_INSPECT, NEEDS_SUSPENSION)    \
    X(set_memory, ALLOW_WRITE, NEEDS_SUSPENSION)  \
    X(set_register, ALLOW_WRITE, NEEDS_SUSPENSION)

/* The debugger thread only. `result` starts as an empty object. */
#define METHOD_DECLARATION(name, allow, needs) \
    bool method_##name(struct request *request, struct error *error);
METHODS(METHOD_DECLARATION)

/* For a method that has nothing to do without a context. */
bool request_require_attach(struct error *error);

/* Makes the current stop the result. */
bool request_answer_with_stop(struct request *request);
