#include "agent/control/request.h"

#include "agent/control/stop.h"
#include "agent/gate/gate.h"
#include "base/clock.h"

#define RULE_PATIENCE (15 * SECOND)
#define ANSWER_MARGIN (1500 * MILLISECOND)

struct request *request_create(const struct method *method, json_object *params, int wakeup)
{
    struct request *request = calloc(1, sizeof *request);
    if (!request)
        return NULL;
    request->method = method;
    request->made = clock_now();
    request->deadline = NEVER;
    request->wakeup = wakeup;
    request->result = json_object_new_object();
    /* A copy, because the submitter goes on using the original on its own thread. */
    if (!request->result ||
        (params && json_object_deep_copy(params, &request->params, NULL) != 0)) {
        request_destroy(request);
        return NULL;
    }
    return request;
}

void request_destroy(struct request *request)
{
    json_object_put(request->params);
    json_object_put(request->result);
    snapshot_deinit(&request->snapshot);
    buffer_deinit(&request->bytes);
    free(request);
}

static int64_t last_moment(const struct request *request)
{
    return request->deadline - MINIMUM(ANSWER_MARGIN, (request->deadline - request->made) / 4);
}

bool request_is_late(const struct request *request)
{
    return request->abandoned || gate_is_exiting() || clock_now() > last_moment(request);
}

struct attach_terms request_terms(const struct request *request)
{
    return (struct attach_terms){.forced = request->forced,
                                 .holds_back = true,
                                 .deadline =
                                     MINIMUM(last_moment(request), clock_now() + RULE_PATIENCE),
                                 .abandoned = &request->abandoned};
}

bool request_require_attach(struct session *session, struct error *error)
{
    return session_is_attached(session) ||
           fail(error, ERROR_STATE, "the program has no CUDA context");
}

bool request_answer_with_stop(struct request *request)
{
    json_object_put(request->result);
    request->result = stop_json();
    return true;
}
