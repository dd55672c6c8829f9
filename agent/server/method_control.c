/* The methods that attach, stop, resume and manage breakpoints. */
#include "agent/control/breakpoints.h"
#include "agent/control/keepers.h"
#include "agent/control/stop.h"
#include "agent/server/methods.h"

bool method_attach(struct request *request, struct error *error)
{
    return keeper_add(request->session, request->owner, KEEP_ATTACHED, error);
}

bool method_detach(struct request *request, struct error *error)
{
    (void)error;
    keeper_remove(request->session, request->owner, KEEP_ATTACHED);
    keeper_remove(request->session, request->owner, KEEP_AT_MODULES);
    return true;
}

bool method_hold(struct request *request, struct error *error)
{
    bool at_modules = true;
    if (!json_read_boolean(request->params, "modules", &at_modules, error))
        return false;
    keeper_remove(request->session, request->owner, KEEP_AT_MODULES);
    return !at_modules || keeper_add(request->session, request->owner, KEEP_AT_MODULES, error);
}

bool method_pause(struct request *request, struct error *error)
{
    struct session *session = request->session;
    bool brief = false;
    if (!json_read_boolean(request->params, "brief", &brief, error) ||
        !request_require_attach(session, error))
        return false;
    /* A brief stop is about to end, so whoever wants a lasting one needs their own. */
    SCOPED_JSON json_object *current = stop_json();
    if (!session->stopped || (!brief && json_boolean(current, "brief"))) {
        json_object *details = json_object_new_object();
        if (brief)
            json_set_boolean(details, "brief", true);
        stop_begin(session, "pause", request->owner, NULL, details);
    }
    return request_answer_with_stop(request);
}

bool method_continue(struct request *request, struct error *error)
{
    struct session *session = request->session;
    uint32_t wanted = 0;
    if (!json_read_u32(request->params, "stop", UINT32_MAX, &wanted, error))
        return false;
    SCOPED_JSON json_object *current = stop_json();
    bool named = json_get(request->params, "stop");
    if (named && json_integer(current, "id", -1) != wanted)
        return fail(error, ERROR_STATE, "stop %u is not the current one", wanted);
    /* Ending a brief stop by name does not say that the client is ready. */
    bool readied = !(named && json_boolean(current, "brief")) &&
                   keeper_remove(session, OWNER_NONE, KEEP_AT_START);
    if (!readied && !session->stopped)
        return fail(error, ERROR_STATE, "the GPU is not stopped");
    stop_end(session, "continue");
    return true;
}

bool method_break(struct request *request, struct error *error)
{
    json_object *params = request->params;
    const char *text = NULL;
    struct breakpoint_options options = {.has_block = json_get(params, "block"),
                                         .has_thread = json_get(params, "thread")};
    if (!json_require(params, "location", error) ||
        !json_read_text(params, "location", &text, error) ||
        !json_read_dim3(params, "block", &options.block, error) ||
        !json_read_dim3(params, "thread", &options.thread, error) ||
        !json_read_u32(params, "after", UINT32_MAX, &options.after, error) ||
        !json_read_boolean(params, "temporary", &options.temporary, error) ||
        !json_read_boolean(params, "dump", &options.dump, error))
        return false;
    /* Without libelf it would stay pending for ever, and nobody would know why. */
    struct error probe;
    cubin_destroy(cubin_create("", 1, &probe));
    if (probe.code == ERROR_UNAVAILABLE)
        return fail(error, probe.code, "breakpoints need symbols: %s", probe.message);
    struct location *location = location_create(text, error);
    const struct breakpoint *breakpoint =
        location ? breakpoint_create(request->session, location, options, request->owner, error)
                 : NULL;
    if (!breakpoint)
        return false;
    json_object_put(request->result);
    request->result = breakpoint_json(breakpoint);
    return true;
}

bool method_breakpoints(struct request *request, struct error *error)
{
    (void)error;
    json_object *list = json_set(request->result, "breakpoints", json_object_new_array());
    vector_each (breakpoint, &breakpoints)
        json_push(list, breakpoint_json(*breakpoint));
    return true;
}

static bool change_chosen(struct request *request, const char *key,
                          void (*change)(struct session *, struct breakpoint *),
                          struct error *error)
{
    bool all = false;
    uint32_t number = 0;
    if (!json_read_boolean(request->params, "all", &all, error) ||
        (!all && !json_require(request->params, "number", error)) ||
        !json_read_u32(request->params, "number", UINT32_MAX, &number, error))
        return false;
    json_object *changed = json_set(request->result, key, json_object_new_array());
    for (size_t i = 0; i < breakpoints.count;) {
        size_t before = breakpoints.count;
        struct breakpoint *breakpoint = breakpoints.items[i];
        if (all || breakpoint->number == number) {
            json_push(changed, json_object_new_int64(breakpoint->number));
            session_suspend(request->session, NULL);
            change(request->session, breakpoint);
        }
        i += breakpoints.count == before;
    }
    return all || json_length(changed) ||
           fail(error, ERROR_NOT_FOUND, "there is no breakpoint %u", number);
}

static void enable(struct session *session, struct breakpoint *breakpoint)
{
    breakpoint_enable(session, breakpoint, true);
}

static void disable(struct session *session, struct breakpoint *breakpoint)
{
    breakpoint_enable(session, breakpoint, false);
}

bool method_delete(struct request *request, struct error *error)
{
    return change_chosen(request, "deleted", breakpoint_destroy, error);
}

bool method_enable(struct request *request, struct error *error)
{
    return change_chosen(request, "enabled", enable, error);
}

bool method_disable(struct request *request, struct error *error)
{
    return change_chosen(request, "disabled", disable, error);
}
