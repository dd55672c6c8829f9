/* Scopes, variables and expressions. */
#include <inttypes.h>
#include <string.h>

#include "ctl/debugger/condition.h"
#include "ctl/debugger/dap/adapter.h"
#include "ctl/debugger/inspection.h"

/* Without a frameId, the innermost frame of the focus. */
static bool read_frame(struct adapter *adapter, json_object *arguments, struct adapter_frame *frame,
                       struct error *error)
{
    int64_t id = json_integer(arguments, "frameId", 0);
    if (id < 0 || (uint64_t)id > adapter->view.frames.count)
        return fail(error, ERROR_NOT_FOUND, "there is no frame %" PRId64 " in this stop", id);
    *frame = id ? adapter->view.frames.items[id - 1] : (struct adapter_frame){FOCUS_THREAD, 0};
    return true;
}

static bool read_container(struct adapter *adapter, json_object *arguments,
                           struct adapter_container *container, struct error *error)
{
    int64_t id = json_integer(arguments, "variablesReference", 0);
    if (id < 1 || (uint64_t)id > adapter->view.containers.count)
        return fail(error, ERROR_NOT_FOUND, "there are no variables %" PRId64 " in this stop", id);
    *container = adapter->view.containers.items[id - 1];
    return true;
}

static struct variables_style read_style(json_object *arguments)
{
    bool hexadecimal = json_boolean(json_get(arguments, "format"), "hex");
    return (struct variables_style){.format = hexadecimal ? 'x' : '\0'};
}

static bool inspect(struct adapter *adapter, struct adapter_frame frame,
                    struct inspection *inspection, struct error *error)
{
    json_object *at = NULL;
    return threads_selector(adapter, frame.thread, &at, error) &&
           inspection_init(inspection, &adapter->debuggee, at, frame.level, error);
}

/* Gives its id, or 0 when out of memory. */
static int64_t add_container(struct adapter *adapter, struct adapter_container container,
                             const char *expression)
{
    SCOPED_FREE char *copy = strdup(expression);
    if (!copy || !vector_push(&adapter->view.containers))
        return 0;
    container.expression = TAKE(copy);
    container.served = json_object_new_object();
    adapter->view.containers.items[adapter->view.containers.count - 1] = container;
    return (int64_t)adapter->view.containers.count;
}

static void add_scope(struct adapter *adapter, json_object *scopes, const char *name,
                      const char *hint, struct adapter_container container)
{
    json_object *scope = json_push(scopes, json_object_new_object());
    json_set_text(scope, "name", name);
    json_set_text(scope, "presentationHint", hint);
    json_set_integer(scope, "variablesReference", add_container(adapter, container, ""));
    json_set_boolean(scope, "expensive", container.scope == VARIABLES_GLOBALS);
}

bool request_scopes(struct adapter *adapter, json_object *arguments, json_object *body,
                    struct error *error)
{
    struct adapter_frame frame;
    SCOPED(inspection_deinit) struct inspection inspection = {0};
    if (!read_frame(adapter, arguments, &frame, error) ||
        !inspect(adapter, frame, &inspection, error))
        return false;
    SCOPED_JSON json_object *named =
        variables_list(&inspection.frame, VARIABLES_PARAMETERS, (struct variables_style){0}, NULL);

    json_object *scopes = json_set(body, "scopes", json_object_new_array());
    struct adapter_container container = {.frame = frame, .scope = VARIABLES_LOCALS};
    if (named)
        add_scope(adapter, scopes, "Locals", "locals", container);
    container.scope = VARIABLES_KERNEL_ARGUMENTS;
    add_scope(adapter, scopes, "Kernel arguments", "arguments", container);
    container.scope = VARIABLES_GLOBALS;
    if (named)
        add_scope(adapter, scopes, "Globals", NULL, container);
    add_scope(adapter, scopes, "Registers", "registers",
              (struct adapter_container){.frame = frame, .kind = CONTAINER_REGISTERS});
    return true;
}

/* The fields that a variable, an evaluation and an assignment share; the value goes under `key`. */
static void describe(struct adapter *adapter, struct adapter_frame frame, json_object *variable,
                     const char *key, json_object *out)
{
    const char *type = json_text(variable, "type", "");
    const char *expression = json_text(variable, "expression", NULL);
    int64_t children = expression ? json_integer(variable, "children", 0) : 0;
    bool array = *type && type[strlen(type) - 1] == ']' && !json_get(variable, "target");
    if (json_get(variable, "value"))
        json_set_text(out, key, json_text(variable, "value", ""));
    else
        json_set_format(out, key, "<%s>", json_text(variable, "error", "unknown"));
    json_set_text(out, "type", *type ? type : NULL);
    memory_set_reference(out, variable, frame.thread);

    struct adapter_container container = {
        .frame = frame,
        .kind = array ? CONTAINER_ELEMENTS : CONTAINER_MEMBERS,
    };
    json_set_integer(out, "variablesReference",
                     children > 0 ? add_container(adapter, container, expression) : 0);
    if (array && children > 0)
        json_set_integer(out, "indexedVariables", MINIMUM(children, INT32_MAX));
}

static json_object *list_registers(const struct inspection *inspection, struct error *error)
{
    SCOPED_JSON json_object *read = debuggee_registers(inspection->debuggee, inspection->at, error);
    json_object *registers = json_get(read, "registers");
    if (!registers)
        return NULL;
    json_object *variables = json_object_new_array();
    json_object_object_foreach (registers, name, value) {
        json_object *variable = json_push(variables, json_object_new_object());
        json_set_text(variable, "name", name);
        json_set(variable, "value", json_object_get(value));
        json_set_format(variable, "expression", "$%s", name);
    }
    return variables;
}

static json_object *list_children(const struct inspection *inspection,
                                  const struct adapter_container *container, json_object *arguments,
                                  struct error *error)
{
    struct variables_style style = read_style(arguments);
    const char *unwanted = container->kind == CONTAINER_ELEMENTS ? "named" : "indexed";
    if (strcmp(json_text(arguments, "filter", ""), unwanted) == 0)
        return json_object_new_array();
    if (container->kind == CONTAINER_REGISTERS)
        return list_registers(inspection, error);
    if (container->kind == CONTAINER_SCOPE && container->scope == VARIABLES_LOCALS)
        return inspection_locals(inspection, style, error);
    if (container->kind == CONTAINER_SCOPE)
        return variables_list(&inspection->frame, container->scope, style, error);

    uint32_t first = 0;
    uint32_t count = 0;
    if (!json_read_u32(arguments, "start", INT32_MAX, &first, error) ||
        !json_read_u32(arguments, "count", VARIABLES_CHILD_LIMIT, &count, error))
        return NULL;
    return variables_children(&inspection->frame, container->expression, first,
                              count ? count : VARIABLES_CHILD_LIMIT, style, error);
}

bool request_variables(struct adapter *adapter, json_object *arguments, json_object *body,
                       struct error *error)
{
    struct adapter_container container;
    SCOPED(inspection_deinit) struct inspection inspection = {0};
    if (!read_container(adapter, arguments, &container, error) ||
        !inspect(adapter, container.frame, &inspection, error))
        return false;
    SCOPED_JSON json_object *children = list_children(&inspection, &container, arguments, error);
    json_object *variables = json_set(body, "variables", json_object_new_array());
    json_each (child, children) {
        const char *name = json_text(child, "name", "?");
        const char *expression = json_text(child, "expression", NULL);
        json_object *out = json_push(variables, json_object_new_object());
        json_set_text(out, "name", name);
        json_set_text(out, "evaluateName", expression);
        json_set_text(container.served, name, expression);
        describe(adapter, container.frame, child, "value", out);
    }
    return children != NULL;
}

/* Evaluates `expression`, or with a `value` assigns to it. */
static bool answer(struct adapter *adapter, struct adapter_frame frame, const char *expression,
                   const char *value, struct variables_style style, json_object *body,
                   const char *key, struct error *error)
{
    SCOPED(inspection_deinit) struct inspection inspection = {0};
    if (!inspect(adapter, frame, &inspection, error))
        return false;
    SCOPED_JSON json_object *variable =
        value ? variables_assign(&inspection.frame, expression, value, error)
              : variables_evaluate(&inspection.frame, expression, style, error);
    if (variable)
        describe(adapter, frame, variable, key, body);
    return variable != NULL;
}

bool request_set_variable(struct adapter *adapter, json_object *arguments, json_object *body,
                          struct error *error)
{
    struct adapter_container container;
    if (!read_container(adapter, arguments, &container, error))
        return false;
    const char *name = json_text(arguments, "name", "");
    const char *expression = json_text(container.served, name, NULL);
    if (!expression)
        return fail(error, ERROR_NOT_FOUND, "'%s' is not a variable that was shown there", name);
    return answer(adapter, container.frame, expression, json_text(arguments, "value", ""),
                  read_style(arguments), body, "value", error);
}

bool request_set_expression(struct adapter *adapter, json_object *arguments, json_object *body,
                            struct error *error)
{
    struct adapter_frame frame;
    return read_frame(adapter, arguments, &frame, error) &&
           answer(adapter, frame, json_text(arguments, "expression", ""),
                  json_text(arguments, "value", ""), read_style(arguments), body, "value", error);
}

static bool move_focus(struct adapter *adapter, const char *choice, json_object *body,
                       struct error *error)
{
    SCOPED_JSON json_object *at = json_object_new_object();
    if (!condition_parse(choice, at, error))
        return false;
    SCOPED_JSON json_object *thread = debuggee_call(&adapter->debuggee, "focus", at, NULL, error);
    if (!thread)
        return false;
    json_set_text(body, "result", "The focus has moved.");
    json_set_integer(body, "variablesReference", 0);
    /* Announcing the stop again is what makes every editor ask for threads and stacks anew. */
    execution_forget_stop(adapter);
    execution_synchronize(adapter);
    return true;
}

bool request_evaluate(struct adapter *adapter, json_object *arguments, json_object *body,
                      struct error *error)
{
    static const char focus_word[] = "cuda ";
    const char *text = json_text(arguments, "expression", "");
    /* Only what is typed into the console changes anything: a hover or a watch must not. */
    bool typed = strcmp(json_text(arguments, "context", ""), "repl") == 0;
    if (typed && strncasecmp(text, focus_word, strlen(focus_word)) == 0)
        return move_focus(adapter, text + strlen(focus_word), body, error);

    const char *equals = typed ? variables_find_assignment(text) : NULL;
    SCOPED_FREE char *expression = strndup(text, equals ? (size_t)(equals - text) : strlen(text));
    struct adapter_frame frame;
    if (!expression)
        return fail_memory(error);
    return read_frame(adapter, arguments, &frame, error) &&
           answer(adapter, frame, expression, equals ? equals + 1 : NULL, read_style(arguments),
                  body, "result", error);
}
