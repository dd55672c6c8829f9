#include "agent/server/pending.h"

#include "agent/control/debugger.h"
#include "agent/control/stop.h"
#include "agent/dump/assemble.h"
#include "agent/gate/gate.h"
#include "agent/server/methods.h"
#include "base/clock.h"
#include "snapshot/file.h"

#define DEFAULT_TIMEOUT (20 * SECOND)

enum {
    QUEUED_LIMIT = 256,
};

struct pending {
    struct connection *connection; /* NULL once it has its answer, or has gone */
    json_object *id;
    struct request *request; /* NULL for `wait` */
    int64_t deadline;
    bool leased;
    int64_t lease;
};

static VECTOR(struct pending) waiting;
static size_t queued;

static bool read_lease(json_object *params, struct pending *pending, struct error *error)
{
    json_object *lease = json_get(params, "lease");
    if (!lease || json_object_is_type(lease, json_type_boolean))
        return json_read_boolean(params, "lease", &pending->leased, error);
    pending->leased = true;
    return json_read_seconds(params, "lease", &pending->lease, error);
}

static bool submit(struct pending *pending, const struct method *method, json_object *params,
                   int wakeup, struct error *error)
{
    if (queued == QUEUED_LIMIT)
        return fail(error, ERROR_LIMIT, "%d requests are waiting for the driver already",
                    QUEUED_LIMIT);
    bool forced = false;
    if (!json_read_boolean(params, "force", &forced, error))
        return false;
    if (forced && settings.allow < ALLOW_CONTROL)
        return fail(error, ERROR_DENIED,
                    "forcing an attach needs WARPSPY_ALLOW=control, and the job runs with %s",
                    allow_name(settings.allow));
    pending->request = request_create(method, params, wakeup);
    if (!pending->request)
        return fail_memory(error);
    pending->request->owner = pending->leased ? OWNER_LEASE : pending->connection->number;
    pending->request->forced = forced;
    pending->request->deadline = pending->deadline;
    pending->connection->may_own = true;
    queued++;
    return true;
}

bool pending_add(struct connection *connection, json_object *id, const struct method *method,
                 json_object *params, int wakeup, struct error *error)
{
    int64_t timeout = method && method->run != method_core ? DEFAULT_TIMEOUT : NEVER;
    struct pending pending = {.connection = connection};
    if (!json_read_seconds(params, "timeout", &timeout, error) ||
        !read_lease(params, &pending, error))
        return false;
    int64_t now = clock_now();
    pending.deadline = timeout > NEVER - now ? NEVER : now + timeout;
    struct pending *slot = vector_push(&waiting);
    if (!slot)
        return fail_memory(error);
    if (method && !submit(&pending, method, params, wakeup, error)) {
        waiting.count--;
        return false;
    }
    pending.id = json_object_get(id);
    *slot = pending;
    connection->unanswered++;
    if (pending.leased)
        lease_begin_request();
    if (method)
        debugger_submit(pending.request);
    return true;
}

static void dismiss(struct pending *pending)
{
    pending->connection->unanswered--;
    pending->connection = NULL;
    json_object_put(pending->id);
    if (pending->request)
        pending->request->abandoned = true;
    if (pending->leased) {
        lease_end_request(pending->lease);
        debugger_wake();
    }
}

/* Takes the bytes, if there is room for them. */
static void answer_with_bytes(const struct pending *pending, struct buffer *bytes)
{
    struct error error;
    SCOPED_JSON json_object *result = json_object_new_object();
    json_set_integer(result, "size", (int64_t)bytes->size);
    if (connection_hold(pending->connection, bytes, &error))
        connection_answer(pending->connection, pending->id, result);
    else
        connection_refuse(pending->connection, pending->id, &error);
}

static void answer_with_snapshot(const struct pending *pending, const struct snapshot *snapshot)
{
    struct error error;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    if (snapshot_encode(snapshot, &bytes, &error))
        answer_with_bytes(pending, &bytes);
    else
        connection_refuse(pending->connection, pending->id, &error);
}

static void answer_without_gpu(const struct pending *pending, const char *reason)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    snapshot_assemble(&(struct dump_options){.trigger = "request", .unavailable = reason},
                      &snapshot);
    answer_with_snapshot(pending, &snapshot);
}

static bool is_dump(const struct pending *pending)
{
    return pending->request && pending->request->method->run == method_dump;
}

static void answer_done(const struct pending *pending)
{
    struct request *request = pending->request;
    if (!request->succeeded && is_dump(pending) && request->error.code == ERROR_STATE)
        answer_without_gpu(pending, request->error.message);
    else if (!request->succeeded)
        connection_refuse(pending->connection, pending->id, &request->error);
    else if (is_dump(pending))
        answer_with_snapshot(pending, &request->snapshot);
    else if (request->bytes.size)
        answer_with_bytes(pending, &request->bytes);
    else
        connection_answer(pending->connection, pending->id, request->result);
}

static void answer_overdue(const struct pending *pending)
{
    struct error error;
    if (!pending->request)
        error_set(&error, ERROR_TIMEOUT, "timed out: the GPU did not stop");
    else if (gate_state() == GATE_ATTACHING)
        error_set(&error, ERROR_TIMEOUT,
                  "timed out while attaching; the attach is undone once it ends");
    else
        error_set(&error, ERROR_TIMEOUT, "timed out waiting for the driver");
    if (is_dump(pending))
        answer_without_gpu(pending, error.message);
    else
        connection_refuse(pending->connection, pending->id, &error);
}

static bool answer_wait(const struct pending *pending, bool program_ended)
{
    SCOPED_JSON json_object *stop = stop_json();
    if (json_boolean(stop, "brief"))
        json_object_put(TAKE(stop));
    if (!stop && program_ended) {
        stop = json_object_new_object();
        json_set_text(stop, "reason", "exit");
    }
    if (stop)
        connection_answer(pending->connection, pending->id, stop);
    return stop;
}

static bool answer(const struct pending *pending, bool done, bool program_ended)
{
    if (done)
        answer_done(pending);
    else if (!pending->request && answer_wait(pending, program_ended))
        return true;
    else if (clock_now() >= pending->deadline)
        answer_overdue(pending);
    else
        return false;
    return true;
}

int64_t pending_settle(bool program_ended)
{
    int64_t next = NEVER;
    for (size_t i = 0; i < waiting.count;) {
        struct pending *pending = &waiting.items[i];
        bool done = pending->request && pending->request->done;
        if (pending->connection && answer(pending, done, program_ended))
            dismiss(pending);
        if (pending->connection)
            next = MINIMUM(next, pending->deadline);
        if (pending->connection || (pending->request && !done)) {
            i++;
            continue;
        }
        if (done) {
            request_destroy(pending->request);
            queued--;
        }
        vector_remove(&waiting, pending);
    }
    return next;
}

void pending_abandon(const struct connection *connection)
{
    vector_each (pending, &waiting) {
        if (pending->connection == connection)
            dismiss(pending);
    }
}
