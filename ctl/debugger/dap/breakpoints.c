/* The editor's breakpoints. It sends whole lists; those that stay the same keep their hit counts.
 */
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/debugger/condition.h"
#include "ctl/debugger/dap/adapter.h"

static int64_t number_of(const struct adapter_breakpoint *breakpoint)
{
    return json_integer(breakpoint->state, "number", 0);
}

const struct adapter_breakpoint *breakpoints_find(const struct adapter *adapter, int64_t number)
{
    vector_each (breakpoint, &adapter->breakpoints) {
        if (number_of(breakpoint) == number)
            return breakpoint;
    }
    return NULL;
}

static void remove_at(struct adapter *adapter, size_t index)
{
    struct adapter_breakpoint *breakpoint = &adapter->breakpoints.items[index];
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_integer(params, "number", number_of(breakpoint));
    /* It is gone already if it was temporary, or if another client deleted it. */
    if (adapter->debuggee.client)
        debuggee_tell(&adapter->debuggee, "delete", params, NULL);
    free(breakpoint->source);
    json_object_put(breakpoint->params);
    json_object_put(breakpoint->state);
    vector_remove(&adapter->breakpoints, breakpoint);
}

void breakpoints_clear(struct adapter *adapter)
{
    while (adapter->breakpoints.count > 0)
        remove_at(adapter, adapter->breakpoints.count - 1);
    vector_deinit(&adapter->breakpoints);
}

static bool belongs(const struct adapter_breakpoint *breakpoint, enum breakpoint_kind kind,
                    const char *source)
{
    return breakpoint->kind == kind && strcmp(breakpoint->source, source) == 0;
}

/* The breakpoint that `params` describe, which is set unless it exists. */
static const struct adapter_breakpoint *ensure(struct adapter *adapter, enum breakpoint_kind kind,
                                               const char *source, json_object *params,
                                               struct error *error)
{
    vector_each (breakpoint, &adapter->breakpoints) {
        if (belongs(breakpoint, kind, source) && json_object_equal(breakpoint->params, params))
            return breakpoint;
    }
    SCOPED_JSON json_object *state =
        debuggee_call(&adapter->debuggee, "break", NULL, params, error);
    if (!state)
        return NULL;
    SCOPED_FREE char *path = strdup(source);
    struct adapter_breakpoint *breakpoint = path ? vector_push(&adapter->breakpoints) : NULL;
    if (breakpoint)
        *breakpoint =
            (struct adapter_breakpoint){kind, TAKE(path), json_object_get(params), TAKE(state)};
    else
        (void)fail_memory(error);
    return breakpoint;
}

bool breakpoints_add_entry(struct adapter *adapter, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_text(params, "location", "*");
    json_set_boolean(params, "temporary", true);
    return ensure(adapter, BREAKPOINT_ENTRY, "", params, error) != NULL;
}

static json_object *describe(struct adapter *adapter, const struct adapter_breakpoint *breakpoint)
{
    json_object *sites = json_get(breakpoint->state, "sites");
    json_object *out = json_object_new_object();
    json_set_integer(out, "id", number_of(breakpoint));
    json_set_boolean(out, "verified", json_length(sites) > 0);
    if (json_length(sites) > 0) {
        json_object *site = json_at(sites, 0);
        json_set_hex(out, "instructionReference", json_hex(site, "address"));
        /* A site may be in code that was inlined into the line that the editor asked for. */
        if (breakpoint->kind != BREAKPOINT_SOURCE)
            threads_set_source(adapter, out, "source", site);
        else if (json_get(site, "line"))
            json_set_integer(out, "line", json_integer(site, "line", 0) - adapter->line_shift);
        return out;
    }
    SCOPED(buffer_deinit) struct buffer near = {0};
    json_object *suggestions = json_get(breakpoint->state, "suggestions");
    for (size_t i = 0; i < json_length(suggestions); i++)
        buffer_printf(&near, "%s%s",
                      i ? ", " : " Near names: ", json_object_get_string(json_at(suggestions, i)));
    json_set_text(out, "reason", "pending");
    json_set_format(out, "message", "No loaded GPU code matches yet.%s", buffer_text(&near));
    return out;
}

void breakpoints_notice(struct adapter *adapter, json_object *event)
{
    json_object *state = json_get(event, "breakpoint");
    const char *action = json_text(event, "action", "");
    vector_each (breakpoint, &adapter->breakpoints) {
        if (number_of(breakpoint) != json_integer(state, "number", -1) ||
            breakpoint->kind == BREAKPOINT_ENTRY || strcmp(action, "set") == 0)
            continue;
        json_object_put(breakpoint->state);
        breakpoint->state = json_object_get(state);
        json_object *body = adapter_event(adapter, "breakpoint");
        json_set_text(body, "reason", "changed");
        json_object *out = json_set(body, "breakpoint", describe(adapter, breakpoint));
        if (strcmp(action, "deleted") == 0) {
            /* Kept for its stop's sake, but matching no request, so that the next sets it anew. */
            json_object_put(TAKE(breakpoint->params));
            json_set_boolean(out, "verified", false);
            json_set_text(out, "reason", "failed");
            json_set_text(out, "message", "Used up, or deleted by another client.");
        }
    }
}

/* "5" and ">=5" stop from the fifth hit on, ">5" from the sixth, and "==5" at the fifth alone. */
static bool read_hit_condition(const char *text, json_object *params, struct error *error)
{
    text += strspn(text, " \t");
    if (!*text)
        return true;
    size_t signs = strspn(text, ">=");
    bool beyond = signs == 1 && *text == '>';
    uint64_t count = 0;
    if (signs > 2 || (signs == 2 && text[1] != '=') ||
        !parse_unsigned(text + signs, UINT32_MAX, &count, NULL) || (count == 0 && !beyond))
        return fail(error, ERROR_USAGE, "'%s' is not a hit count such as 5, >5 or ==5", text);
    json_set_integer(params, "after", (int64_t)count - !beyond);
    json_set_boolean(params, "temporary", *text == '=');
    return true;
}

static bool read_location(struct adapter *adapter, enum breakpoint_kind kind, const char *source,
                          json_object *wish, json_object *params, struct error *error)
{
    if (kind == BREAKPOINT_FUNCTION) {
        json_set_text(params, "location", json_text(wish, "name", ""));
    } else if (kind == BREAKPOINT_INSTRUCTION) {
        uint64_t address;
        if (!parse_address(json_text(wish, "instructionReference", ""), &address, error))
            return false;
        json_set_format(params, "location", "*0x%" PRIx64,
                        address + (uint64_t)json_integer(wish, "offset", 0));
    } else {
        char path[PATH_MAX];
        uint32_t line = 0;
        source_map_apply(&adapter->sources, SOURCE_COMPILED, source, path);
        if (!json_read_u32(wish, "line", INT32_MAX, &line, error))
            return false;
        json_set_format(params, "location", "%s:%" PRId64, path, line + adapter->line_shift);
    }
    return true;
}

static json_object *grant(struct adapter *adapter, enum breakpoint_kind kind, const char *source,
                          json_object *wish)
{
    struct error error = {0};
    SCOPED_JSON json_object *params = json_object_new_object();
    if (read_location(adapter, kind, source, wish, params, &error) &&
        condition_parse(json_text(wish, "condition", ""), params, &error) &&
        read_hit_condition(json_text(wish, "hitCondition", ""), params, &error)) {
        const struct adapter_breakpoint *breakpoint = ensure(adapter, kind, source, params, &error);
        if (breakpoint)
            return describe(adapter, breakpoint);
    }
    json_object *refusal = json_object_new_object();
    json_set_boolean(refusal, "verified", false);
    json_set_text(refusal, "reason", "failed");
    json_set_text(refusal, "message", adapter_explain(&error));
    return refusal;
}

static bool is_listed(json_object *granted, int64_t number)
{
    for (size_t i = 0; i < json_length(granted); i++) {
        if (json_integer(json_at(granted, i), "id", -1) == number)
            return true;
    }
    return false;
}

/* New ones are set before old ones go, so that the agent does not detach in between. */
static bool replace(struct adapter *adapter, enum breakpoint_kind kind, const char *source,
                    json_object *arguments, json_object *body, struct error *error)
{
    json_object *wishes = json_get(arguments, "breakpoints");
    if (wishes && !json_object_is_type(wishes, json_type_array))
        return fail(error, ERROR_USAGE, "\"breakpoints\" must be a list");
    json_object *granted = json_set(body, "breakpoints", json_object_new_array());
    json_each (item, wishes)
        json_push(granted, grant(adapter, kind, source, item));
    for (size_t i = adapter->breakpoints.count; i-- > 0;) {
        const struct adapter_breakpoint *breakpoint = &adapter->breakpoints.items[i];
        if (belongs(breakpoint, kind, source) && !is_listed(granted, number_of(breakpoint)))
            remove_at(adapter, i);
    }
    return true;
}

bool request_set_breakpoints(struct adapter *adapter, json_object *arguments, json_object *body,
                             struct error *error)
{
    const char *path = json_text(json_get(arguments, "source"), "path", NULL);
    if (!path)
        return fail(error, ERROR_USAGE, "the source has no path");
    return replace(adapter, BREAKPOINT_SOURCE, path, arguments, body, error);
}

bool request_set_function_breakpoints(struct adapter *adapter, json_object *arguments,
                                      json_object *body, struct error *error)
{
    return replace(adapter, BREAKPOINT_FUNCTION, "", arguments, body, error);
}

bool request_set_instruction_breakpoints(struct adapter *adapter, json_object *arguments,
                                         json_object *body, struct error *error)
{
    return replace(adapter, BREAKPOINT_INSTRUCTION, "", arguments, body, error);
}

bool request_set_exception_breakpoints(struct adapter *adapter, json_object *arguments,
                                       json_object *body, struct error *error)
{
    (void)error;
    bool wanted = json_length(json_get(arguments, "filters")) > 0;
    struct error problem = {0};
    bool granted = debuggee_tell(&adapter->debuggee, wanted ? "attach" : "detach", NULL, &problem);
    json_object *filters = json_set(body, "breakpoints", json_object_new_array());
    json_object *faults = wanted ? json_push(filters, json_object_new_object()) : NULL;
    json_set_boolean(faults, "verified", granted);
    json_set_text(faults, "message", granted ? NULL : adapter_explain(&problem));
    return true;
}
