/* mem, and the part of set that writes raw memory. */
#include "ctl/cli/commands/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/commands/query.h"
#include "ctl/debugger/cells.h"
#include "ctl/debugger/inspection.h"
#include "ctl/render/text.h"

enum {
    DEFAULT_VALUES = 16,
    DEFAULT_STRING_SIZE = 256,
    SHOWN_VALUE_LIMIT = 1 << 20,
    BANK_LIMIT = 31,
    BANK_SHIFT = 32,
    ROW_WIDTH = 72,
};

static const char *const spaces[] = {"global", "shared",   "local", "generic",
                                     "param",  "constant", "code"};

struct memory_request {
    const char *address; /* as typed */
    const char *space;   /* NULL: the expression's */
    uint64_t bank;
    struct cell_type type;
    uint64_t count;
    struct buffer bytes; /* to write */
};

static void memory_request_deinit(struct memory_request *request)
{
    buffer_deinit(&request->bytes);
}

static const char *space_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (parse_is_word(name, spaces[i]))
            return spaces[i];
    }
    return NULL;
}

static bool read_options(const struct invocation *invocation, struct memory_request *request,
                         struct error *error)
{
    const char *space = invocation_text(invocation, "space");
    const char *type = invocation_text(invocation, "type");
    bool banked = invocation_text(invocation, "bank") != NULL;
    if (space || banked)
        request->space = space_named(space ? space : "constant");
    if (space && !request->space)
        return fail(error, ERROR_USAGE,
                    "'%s' is not a space: use global, shared, local, generic, param, constant or "
                    "code",
                    space);
    if (banked && request->space != space_named("constant"))
        return fail(error, ERROR_USAGE, "only constant memory has a --bank");
    return invocation_unsigned(invocation, "bank", 0, BANK_LIMIT, &request->bank, error) &&
           cell_type_parse(type ? type : "x32", &request->type, error);
}

/* A pointer gives its target, an array or a struct its own place, and a number itself. */
static bool evaluate_place(struct query *query, const char *text, struct debuggee_place *place,
                           struct error *error)
{
    SCOPED(inspection_deinit) struct inspection inspection = {0};
    if (!inspection_init(&inspection, query->debuggee, query->at, query->level, error))
        return false;
    SCOPED_JSON json_object *variable =
        variables_evaluate(&inspection.frame, text, (struct variables_style){.format = 'x'}, error);
    if (!variable)
        return false;
    const char *space = NULL;
    if ((json_get(variable, "target") || json_integer(variable, "children", 0) > 0) &&
        inspection_memory(variable, &space, &place->address) && space_named(space)) {
        place->space = space_named(space);
        return true;
    }
    return parse_address(json_text(variable, "value", ""), &place->address, NULL) ||
           fail(error, ERROR_FAILED, "'%s' gives no address: %s", text,
                json_text(variable, "error", "it is neither a pointer nor in memory"));
}

static bool find_place(struct query *query, struct debuggee_place *place, struct error *error)
{
    const struct memory_request *request = query->request;
    const char *text = request->address + strspn(request->address, " \t");
    *place = (struct debuggee_place){.at = query->at, .space = "global"};
    bool numeric = parse_address(text, &place->address, NULL);
    /* A name such as `a` or `face` is also a number, but a variable comes first. */
    if (!(numeric && isdigit((unsigned char)*text)) && !evaluate_place(query, text, place, error) &&
        !numeric)
        return false;
    if (request->space)
        place->space = request->space;
    place->address |= request->bank << BANK_SHIFT;
    return true;
}

static json_object *describe_place(struct debuggee_place place, size_t size)
{
    json_object *result = json_object_new_object();
    json_set_text(result, "space", place.space);
    json_set_hex(result, "address", place.address);
    json_set_integer(result, "size", (int64_t)size);
    return result;
}

static json_object *collect_memory(struct query *query, struct error *error)
{
    struct memory_request *request = query->request;
    struct debuggee_place place;
    if (!find_place(query, &place, error))
        return NULL;
    size_t size = request->count * request->type.size;
    place.address += query->page * size;
    const char *path = invocation_text(query->invocation, "output");
    /* What can be read is worth showing, but a file is whole or absent. */
    if (!(path ? debuggee_read : debuggee_read_some)(query->debuggee, place, size, &request->bytes,
                                                     error))
        return NULL;
    query_resume(query);

    SCOPED_JSON json_object *result = describe_place(place, request->bytes.size);
    if (path)
        return query_save(path, &request->bytes, result, error) ? TAKE(result) : NULL;
    bool terminated =
        request->type.style == CELL_STRING && strlen(request->bytes.data) < request->bytes.size;
    if (request->bytes.size < size && !terminated) {
        json_set_integer(result, "unreadable", (int64_t)(size - request->bytes.size));
        query->invocation->status = EXIT_STATUS_FAILED;
    }
    json_set_integer(result, "value_size", request->type.size);
    json_set_bytes(result, "data", request->bytes.data, request->bytes.size);
    cells_format(request->type, &request->bytes,
                 json_set(result, "values", json_object_new_array()));
    return TAKE(result);
}

static void print_memory(json_object *result)
{
    json_object *values = json_get(result, "values");
    size_t count = json_length(values);
    int width = 0;
    for (size_t i = 0; i < count; i++)
        width = MAXIMUM(width, json_object_get_string_len(json_at(values, i)));
    size_t per_row = 1;
    while (per_row < DEFAULT_VALUES && (int)per_row * 2 * (width + 2) <= ROW_WIDTH)
        per_row *= 2;
    uint64_t stride = (uint64_t)json_integer(result, "value_size", 0);
    for (size_t i = 0; i < count; i++) {
        if (i % per_row == 0)
            text_print("0x%04" PRIx64 ":", json_hex(result, "address") + i * stride);
        text_print("  %*s%s", width, json_object_get_string(json_at(values, i)),
                   (i + 1) % per_row == 0 || i + 1 == count ? "\n" : "");
    }
    if (json_get(result, "unreadable"))
        text_warn("cannot read from 0x%" PRIx64 " on",
                  json_hex(result, "address") + (uint64_t)json_integer(result, "size", 0));
}

/* `mem out 16`: no expression ends in a number that follows a name, a number or a bracket. */
static uint64_t take_trailing_count(struct invocation *invocation)
{
    int last = invocation->argument_count - 1;
    const char *before = last > 0 ? invocation->arguments[last - 1] : "";
    int ending = *before ? (unsigned char)before[strlen(before) - 1] : 0;
    uint64_t count = 0;
    if ((isalnum(ending) || ending == '_' || ending == ']') &&
        parse_unsigned(invocation->arguments[last], SHOWN_VALUE_LIMIT, &count, NULL) && count > 0)
        invocation->argument_count = last;
    return count;
}

static bool run_mem(struct invocation *invocation, struct error *error)
{
    uint64_t count = take_trailing_count(invocation);
    SCOPED(buffer_deinit) struct buffer address = {0};
    SCOPED(memory_request_deinit)
    struct memory_request request = {.address = query_join(invocation, &address)};
    if (!read_options(invocation, &request, error))
        return false;
    bool saved = invocation_text(invocation, "output") != NULL;
    request.count = request.type.style == CELL_STRING ? DEFAULT_STRING_SIZE : DEFAULT_VALUES;
    if (count)
        request.count = count;
    return invocation_unsigned(invocation, "count", 1,
                               saved ? DEBUGGEE_TRANSFER_LIMIT / request.type.size
                                     : SHOWN_VALUE_LIMIT,
                               &request.count, error) &&
           query_run(invocation, collect_memory, &request, saved ? query_print_saved : print_memory,
                     error);
}

const struct command command_mem = {
    .name = "mem",
    .aliases = "memory",
    .arguments = "ADDRESS [COUNT]",
    .summary = "Show GPU memory",
    .details = "ADDRESS is hexadecimal, or an expression such as 'out' or '&tile[3]'.",
    .options =
        (const struct command_option[]){
            VALUES_MEMORY_OPTIONS,
            {"count", 'n', "N", "this many values (default 16), or bytes of a string (256)"},
            {"output", 'o', "FILE", "save the bytes instead, up to 64 MiB"},
            QUERY_PAGE_OPTION,
            QUERY_OPTIONS,
            QUERY_FRAME_OPTION,
            {0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .run = run_mem,
};

static json_object *collect_write(struct query *query, struct error *error)
{
    const struct buffer *bytes = &((struct memory_request *)query->request)->bytes;
    struct debuggee_place place;
    if (!find_place(query, &place, error) ||
        !debuggee_write(query->debuggee, place, bytes->data, bytes->size, error))
        return NULL;
    return describe_place(place, bytes->size);
}

static void print_write(json_object *result)
{
    text_print("Wrote %s of %s memory at 0x%" PRIx64 "\n",
               text_count((uint64_t)json_integer(result, "size", 0), "byte").text,
               json_text(result, "space", ""), json_hex(result, "address"));
}

bool values_write(struct invocation *invocation, struct error *error)
{
    SCOPED(memory_request_deinit)
    struct memory_request request = {.address = invocation_text(invocation, "address")};
    if (!read_options(invocation, &request, error))
        return false;
    for (char **value = invocation->arguments; *value; value++) {
        if (!cell_parse(request.type, *value, &request.bytes, error))
            return false;
    }
    return query_run(invocation, collect_write, &request, print_write, error);
}
