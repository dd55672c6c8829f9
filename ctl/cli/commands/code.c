/* disasm and list. */
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/commands/query.h"
#include "ctl/debugger/listing.h"
#include "ctl/debugger/source.h"
#include "ctl/render/text.h"
#include "cubin/demangle.h"
#include "cubin/lines.h"
#include "cubin/location.h"

enum {
    DEFAULT_INSTRUCTIONS = 16,
    DEFAULT_LINES = 10,
    COUNT_LIMIT = 1 << 20,
};

struct code_request {
    struct location *location; /* NULL for the frame */
    uint64_t count;
    source_map map;
};

/* The code that a command is about. */
struct spot {
    const struct location *location;
    json_object *frame; /* the chosen one, if a warp is resident */
    struct cubin *cubin;
    uint64_t address;
    bool unloaded; /* the location matched, but only code that is not loaded yet */
    const char *file;
    int64_t line;
};

static void code_request_deinit(struct code_request *request)
{
    location_destroy(request->location);
    source_map_deinit(&request->map);
}

static bool read_request(const struct invocation *invocation, struct code_request *request,
                         struct error *error)
{
    if (!invocation_unsigned(invocation, "count", 1, COUNT_LIMIT, &request->count, error))
        return false;
    SCOPED(buffer_deinit) struct buffer text = {0};
    if (invocation->argument_count == 0 || parse_is_word(query_join(invocation, &text), "$pc"))
        return true;
    request->location = location_create(buffer_text(&text), error);
    return request->location != NULL;
}

static bool match_module(void *context, uint64_t module, struct cubin *cubin)
{
    (void)module;
    struct spot *spot = context;
    SCOPED(location_sites_deinit) struct location_sites sites = {0};
    if (!location_match(spot->location, cubin, &sites, NULL) ||
        sites.loaded.count + sites.unloaded.count == 0)
        return true;
    spot->unloaded = sites.loaded.count == 0;
    const struct location_site *site = spot->unloaded ? sites.unloaded.items : sites.loaded.items;
    spot->cubin = cubin;
    spot->address = site->address;
    spot->file = site->file;
    spot->line = site->line;
    return spot->unloaded;
}

static void spot_deinit(struct spot *spot)
{
    json_object_put(spot->frame);
}

static bool find_spot(struct query *query, struct spot *spot, struct error *error)
{
    const struct code_request *request = query->request;
    spot->location = request->location;
    spot->frame = query_frame(query, error);
    if (spot->location) {
        return debuggee_each_module(query->debuggee, match_module, spot, error) &&
               (spot->cubin || fail(error, ERROR_NOT_FOUND, "no module has code for '%s'",
                                    location_text(spot->location)));
    }
    if (!spot->frame)
        return false;
    spot->address = json_hex(spot->frame, "pc");
    spot->file = json_text(spot->frame, "file", NULL);
    spot->line = json_integer(spot->frame, "line", 0);
    const struct debuggee_image *image =
        debuggee_code(query->debuggee, json_hex(spot->frame, "module"), spot->address, error);
    spot->cubin = image ? image->cubin : NULL;
    return image != NULL;
}

static json_object *collect_instructions(struct query *query, struct error *error)
{
    const struct code_request *request = query->request;
    SCOPED(spot_deinit) struct spot spot = {0};
    if (!find_spot(query, &spot, error))
        return NULL;
    query_resume(query); /* nvdisasm takes a while to start */
    const struct cubin_function *function = cubin_function_at(spot.cubin, spot.address);
    if (!function) {
        error_set(error, ERROR_NOT_FOUND,
                  "that code is not loaded yet: CUDA loads a function at "
                  "its first launch");
        return NULL;
    }

    bool all = invocation_flag(query->invocation, "all");
    uint64_t before =
        query->invocation->argument_count > 0 ? 0 : request->count / 2 * SASS_INSTRUCTION_SIZE;
    uint64_t size = request->count * SASS_INSTRUCTION_SIZE;
    uint64_t start = MAXIMUM(spot.address - before, function->address) + query->page * size;
    json_object *instructions =
        listing_build(spot.cubin, function, all ? 0 : start, all ? UINT64_MAX : start + size,
                      query->invocation->deadline, error);
    if (!instructions)
        return NULL;
    json_each (instruction, instructions) {
        json_set_boolean(instruction, "current",
                         json_hex(instruction, "address") == json_hex(spot.frame, "pc"));
    }
    json_object *result = json_object_new_object();
    SCOPED_FREE char *name = demangle(function->name, DEMANGLE_SHORT);
    json_set_text(result, "function", name);
    json_set(result, "instructions", instructions);
    return result;
}

static void print_instructions(json_object *result)
{
    text_print("%s:\n", text_function(json_text(result, "function", NULL)).text);
    struct phrase previous = {""};
    json_each (instruction, json_get(result, "instructions")) {
        struct phrase source = text_source(instruction);
        if (json_get(instruction, "file") && strcmp(source.text, previous.text) != 0)
            text_print("   %s\n", source.text);
        previous = source;
        text_print("%s 0x%" PRIx64 " +0x%04" PRIx64 "  %s\n",
                   json_boolean(instruction, "current") ? "=>" : "  ",
                   json_hex(instruction, "address"), json_hex(instruction, "offset"),
                   json_text(instruction, "text", ""));
    }
}

static bool run_disasm(struct invocation *invocation, struct error *error)
{
    SCOPED(code_request_deinit) struct code_request request = {.count = DEFAULT_INSTRUCTIONS};
    return read_request(invocation, &request, error) &&
           query_run(invocation, collect_instructions, &request, print_instructions, error);
}

const struct command command_disasm = {
    .name = "disasm",
    .aliases = "disassemble disas",
    .arguments = "[LOCATION]",
    .summary = "Show the instructions around the stop, or from a location",
    .details = "Runs nvdisasm: $WARPSPY_NVDISASM, else the one on PATH or in the CUDA toolkit.",
    .options =
        (const struct command_option[]){{"count", 'n', "N", "this many instructions (default 16)"},
                                        {"all", 'a', NULL, "the whole function"},
                                        QUERY_PAGE_OPTION,
                                        QUERY_OPTIONS,
                                        QUERY_FRAME_OPTION,
                                        {0}},
    .maximum_arguments = COMMAND_MANY,
    .run = run_disasm,
};

static json_object *collect_lines(struct query *query, struct error *error)
{
    const struct code_request *request = query->request;
    SCOPED(spot_deinit) struct spot spot = {0};
    if (!find_spot(query, &spot, error))
        return NULL;
    if (!spot.file) {
        error_set(error, ERROR_NOT_FOUND,
                  "this code has no line information: build it with "
                  "-lineinfo or -G, or use 'disasm'");
        return NULL;
    }

    char path[PATH_MAX];
    source_map_apply(&request->map, SOURCE_LOCAL, spot.file, path);
    int64_t count = (int64_t)request->count;
    int64_t first = MAXIMUM(spot.line - count / 2, 1) + (int64_t)query->page * count;
    json_object *lines = source_lines(path, first, count, error);
    if (!lines)
        return NULL;
    bool in_frame = strcmp(spot.file, json_text(spot.frame, "file", "")) == 0;
    json_each (line, lines) {
        json_set_boolean(line, "current",
                         in_frame &&
                             json_integer(line, "line", 0) == json_integer(spot.frame, "line", 0));
    }
    json_object *result = json_object_new_object();
    json_set_text(result, "file", path);
    json_set(result, "lines", lines);
    return result;
}

static void print_lines(json_object *result)
{
    json_object *lines = json_get(result, "lines");
    text_print("%s%s\n", json_text(result, "file", ""),
               json_length(lines) ? ":" : " ends before that line.");
    json_each (line, lines) {
        text_print("%s%5" PRId64 "  %s\n", json_boolean(line, "current") ? "=>" : "  ",
                   json_integer(line, "line", 0), json_text(line, "text", ""));
    }
}

static bool add_rule(source_map *map, const char *text, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return fail(error, ERROR_USAGE, "--source-map takes FROM=TO, not '%s'", text);
    SCOPED_FREE char *compiled = strndup(text, (size_t)(equals - text));
    return compiled ? source_map_add(map, compiled, equals + 1, error) : fail_memory(error);
}

static bool run_list(struct invocation *invocation, struct error *error)
{
    SCOPED(code_request_deinit) struct code_request request = {.count = DEFAULT_LINES};
    vector_each (option, &invocation->options) {
        if (strcmp(option->name, "source-map") == 0 &&
            !add_rule(&request.map, option->value, error))
            return false;
    }
    return read_request(invocation, &request, error) &&
           query_run(invocation, collect_lines, &request, print_lines, error);
}

const struct command command_list = {
    .name = "list",
    .aliases = "l",
    .arguments = "[LOCATION]",
    .summary = "Show the source around the stop or a location",
    .options =
        (const struct command_option[]){
            {"count", 'n', "N", "this many lines (default 10)"},
            QUERY_PAGE_OPTION,
            {"source-map", 0, "FROM=TO", "files compiled under FROM are under TO; repeatable"},
            QUERY_OPTIONS,
            QUERY_FRAME_OPTION,
            {0}},
    .maximum_arguments = COMMAND_MANY,
    .run = run_list,
};
