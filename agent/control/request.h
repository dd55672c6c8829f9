/* Work for the debugger thread. Whoever submits a request fills in the first part, may set
 * `abandoned` at any time, and touches nothing else until `done`. */
#pragma once

#include <stdatomic.h>

#include "agent/control/owners.h"
#include "agent/gpu/session.h"
#include "agent/runtime/settings.h"
#include "base/buffer.h"
#include "base/json.h"
#include "snapshot/snapshot.h"

/* What is arranged before a method runs. */
enum method_needs {
    NEEDS_NOTHING,
    NEEDS_SNAPSHOT,   /* nothing, and its answer is a snapshot */
    NEEDS_ATTACH,     /* unless there is no context */
    NEEDS_SUSPENSION, /* likewise */
    NEEDS_STOP,
};

struct request;

struct method {
    const char *name;
    enum allow allow;
    enum method_needs needs;
    /* On the debugger thread. `result` starts as an empty object. */
    bool (*run)(struct request *request, struct error *error);
};

struct request {
    struct request *next;
    const struct method *method;
    json_object *params; /* owned; may be NULL */
    bool forced;
    owner_id owner;
    int64_t made;
    int64_t deadline;
    int wakeup; /* signalled when it is done */
    atomic_bool abandoned;
    struct session *session; /* while it is served */
    atomic_bool done;

    bool succeeded;
    struct error error;
    json_object *result;
    struct snapshot snapshot; /* from a dump */
    struct buffer bytes;      /* for the connection to hold */
};

/* Any thread. */
struct request *request_create(const struct method *method, json_object *params, int wakeup);
void request_destroy(struct request *request);

/* Whether long work should end now, so that its answer is still wanted when it comes. */
bool request_is_late(const struct request *request);

/* For an attach on its behalf. */
struct attach_terms request_terms(const struct request *request);

/* For a method that has nothing to do without a context. */
bool request_require_attach(struct session *session, struct error *error);

/* Makes the current stop the result. */
bool request_answer_with_stop(struct request *request);
