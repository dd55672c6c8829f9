/* The public calls, and variables as JSON. */
#include "ctl/debugger/variables/variables.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "ctl/debugger/variables/expression.h"
#include "ctl/debugger/variables/scopes.h"
#include "ctl/debugger/variables/type_names.h"
#include "ctl/debugger/variables/value_text.h"

struct request {
    struct evaluation evaluation;
    struct error error; /* also holds failures that end up in a variable, not with the caller */
    char format;
    size_t budget; /* members still to be described */
};

static json_object *describe(struct request *request, const struct named_value *variable,
                             uint32_t depth);

static bool request_init(struct request *request, const struct variables_frame *frame, char format)
{
    request->format = format;
    request->budget = VARIABLES_MEMBER_LIMIT;
    if (!evaluation_init(&request->evaluation, frame, &request->error))
        return false;
    return !format || strchr("xduot", format) ||
           fail(&request->error, ERROR_USAGE, "the format is one of x, d, u, o and t");
}

static json_object *request_finish(struct request *request, json_object *result,
                                   struct error *error)
{
    evaluation_deinit(&request->evaluation);
    if (!result && request->error.code == ERROR_NONE)
        (void)fail_memory(error);
    else if (!result && error)
        *error = request->error;
    return result;
}

/* The expression, in parentheses unless a member or an index can follow it as it is. */
static const char *as_operand(struct evaluation *evaluation, const char *expression)
{
    const char *next = expression + name_length(expression);
    while (next > expression && (*next == '.' || *next == '['))
        next += 1 + (*next == '.' ? name_length(next + 1) : strspn(next + 1, "0123456789]"));
    return *next ? evaluation_format(evaluation, "(%s)", expression) : expression;
}

static uint64_t count_children(const struct type *type, const struct members *members)
{
    if (type->kind == TYPE_POINTER)
        return type->target->kind != TYPE_OPAQUE;
    return type->kind == TYPE_ARRAY ? type->count : members->all.count;
}

static bool find_child(struct evaluation *evaluation, const struct named_value *parent,
                       const struct members *members, uint64_t index, struct named_value *child)
{
    const char *operand = parent->expression ? as_operand(evaluation, parent->expression) : NULL;
    const char *before = operand;
    const char *after = "";
    *child = (struct named_value){.value = parent->value};
    if (parent->value.type->kind == TYPE_POINTER) {
        before = "*";
        after = operand;
        child->name = evaluation_format(evaluation, "*%s", operand ? operand : parent->name);
        if (!value_dereference(evaluation, &child->value))
            return false;
    } else if (parent->value.type->kind == TYPE_ARRAY) {
        after = child->name = evaluation_format(evaluation, "[%" PRIu64 "]", index);
        child->value = value_element(&parent->value, index);
    } else {
        child->name = members->all.items[index].name;
        after = evaluation_format(evaluation, ".%s", child->name);
        child->value = value_member(evaluation, &parent->value, &members->all.items[index]);
    }
    if (before && after)
        child->expression = evaluation_format(evaluation, "%s%s", before, after);
    return child->name != NULL;
}

static bool list_members(struct evaluation *evaluation, const struct type *type,
                         struct members *members)
{
    return type->kind != TYPE_STRUCTURE || type_members(evaluation, type, members);
}

/* Each child gets a budget of its own, or all share the request's. */
static json_object *describe_children(struct request *request, const struct named_value *parent,
                                      uint64_t first, uint64_t count, uint32_t depth,
                                      bool share_budget)
{
    struct evaluation *evaluation = &request->evaluation;
    const struct value *value = &parent->value;
    SCOPED(members_deinit) struct members members = {0};
    if (!list_members(evaluation, value->type, &members))
        return NULL;
    uint64_t total = count_children(value->type, &members);
    count = first < total ? MINIMUM(count, total - first) : 0;
    if (value->home == VALUE_MEMORY && value->type->kind == TYPE_ARRAY)
        evaluation_read_ahead(evaluation, value->space, value_element(value, first).address,
                              count * value->type->target->size);
    else if (value->home == VALUE_MEMORY)
        evaluation_read_ahead(evaluation, value->space, value->address, value->type->size);
    SCOPED_JSON json_object *children = json_object_new_array();
    for (uint64_t i = 0; i < count && (request->budget || !share_budget); i++) {
        struct named_value child;
        if (!find_child(evaluation, parent, &members, first + i, &child))
            return NULL;
        request->budget = share_budget ? request->budget - 1 : VARIABLES_MEMBER_LIMIT;
        json_push(children, describe(request, &child, depth));
    }
    return TAKE(children);
}

static void describe_place(struct evaluation *evaluation, const struct value *value,
                           json_object *object)
{
    const struct type *type = value->type;
    if (value->home == VALUE_MEMORY && !value->bit_size) {
        json_set_text(object, "space", space_name(value->space));
        json_set_hex(object, "address", value->address);
        json_set_integer(object, "size", (int64_t)type->size);
    }
    struct number target;
    if (type->kind == TYPE_POINTER && value_number(evaluation, value, &target)) {
        json_set_text(object, "target_space", space_name(type->space));
        json_set_hex(object, "target", target.integer);
    }
}

static json_object *describe(struct request *request, const struct named_value *variable,
                             uint32_t depth)
{
    struct evaluation *evaluation = &request->evaluation;
    const struct type *type = variable->value.type;
    json_object *object = json_object_new_object();
    json_set_text(object, "name", variable->name);
    json_set_text(object, "type", type->name);
    SCOPED(buffer_deinit) struct buffer text = {0};
    SCOPED(members_deinit) struct members members = {0};
    bool is_known = list_members(evaluation, type, &members) &&
                    value_append_text(evaluation, &variable->value, request->format, &text);
    json_set_text(object, is_known ? "value" : "error",
                  is_known ? buffer_text(&text) : request->error.message);
    json_set_text(object, "expression", variable->expression);
    describe_place(evaluation, &variable->value, object);
    uint64_t children = is_known ? count_children(type, &members) : 0;
    if (type->kind == TYPE_POINTER && !json_hex(object, "target") && type->space == SPACE_GENERIC)
        children = 0;
    json_set_integer(object, "children", (int64_t)children);
    if (children && depth && type->kind != TYPE_POINTER)
        json_set(object, "members",
                 describe_children(request, variable, 0, request->budget, depth - 1, true));
    return object;
}

static bool evaluate(struct request *request, const char *text, struct named_value *variable)
{
    if (!expression_evaluate(&request->evaluation, text, &variable->value))
        return false;
    text = skip_spaces(text);
    size_t length = strlen(text);
    while (!*skip_spaces(text + length - 1))
        length--;
    variable->name = evaluation_format(&request->evaluation, "%.*s", (int)length, text);
    variable->expression = variable->name;
    return variable->name != NULL;
}

json_object *variables_evaluate(const struct variables_frame *frame, const char *expression,
                                struct variables_style style, struct error *error)
{
    struct request request = {0};
    struct named_value variable;
    bool found =
        request_init(&request, frame, style.format) && evaluate(&request, expression, &variable);
    return request_finish(&request, found ? describe(&request, &variable, style.depth) : NULL,
                          error);
}

json_object *variables_children(const struct variables_frame *frame, const char *expression,
                                size_t first, size_t count, struct variables_style style,
                                struct error *error)
{
    struct request request = {0};
    struct named_value variable;
    json_object *children = NULL;
    if (request_init(&request, frame, style.format) && evaluate(&request, expression, &variable))
        children = describe_children(&request, &variable, first,
                                     MINIMUM(count, VARIABLES_CHILD_LIMIT), style.depth, false);
    return request_finish(&request, children, error);
}

json_object *variables_assign(const struct variables_frame *frame, const char *variable,
                              const char *value, struct error *error)
{
    struct request request = {0};
    struct named_value target;
    struct value source;
    bool stored = request_init(&request, frame, 0) && evaluate(&request, variable, &target) &&
                  expression_evaluate(&request.evaluation, value, &source) &&
                  value_assign(&request.evaluation, &target.value, source);
    return request_finish(&request, stored ? describe(&request, &target, 0) : NULL, error);
}

const char *variables_find_assignment(const char *text)
{
    for (const char *sign = text; (sign = strchr(sign, '=')); sign++) {
        if (sign[1] == '=')
            sign++;
        else if (sign == text || !strchr("<>!'", sign[-1]))
            return sign;
    }
    return NULL;
}

json_object *variables_list(const struct variables_frame *frame, enum variables_scope scope,
                            struct variables_style style, struct error *error)
{
    struct request request = {0};
    SCOPED(named_values_deinit) struct named_values values = {0};
    if (!request_init(&request, frame, style.format) ||
        !scope_list(&request.evaluation, scope, &values))
        return request_finish(&request, NULL, error);
    json_object *list = json_object_new_array();
    vector_each (variable, &values.all) {
        request.budget = VARIABLES_MEMBER_LIMIT;
        json_push(list, describe(&request, variable, style.depth));
    }
    return request_finish(&request, list, error);
}
