/* contexts, modules, functions and kernels. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "ctl/cli/commands/query.h"
#include "ctl/cli/outputs.h"
#include "ctl/render/report/report.h"
#include "ctl/render/text.h"
#include "cubin/demangle.h"

static void print_contexts(json_object *result)
{
    struct table table = {0};
    table_row(&table, "CONTEXT\tGPU\tMODULES");
    json_each (context, json_get(result, "contexts")) {
        table_row(&table, "0x%" PRIx64 "\t%" PRId64 "\t%" PRId64, json_hex(context, "context"),
                  json_integer(context, "device", 0), json_integer(context, "modules", 0));
    }
    table_print(&table, 0, "lrr");
}

const struct command command_contexts = {
    .name = "contexts",
    .summary = "List the process's CUDA contexts",
    .options = command_force_options,
    .print = print_contexts,
};

static void print_modules(json_object *result)
{
    struct table table = {0};
    table_row(&table, "MODULE\tCONTEXT\tGPU\tSIZE\tFROM");
    json_each (module, json_get(result, "modules")) {
        table_row(&table, "0x%" PRIx64 "\t0x%" PRIx64 "\t%" PRId64 "\t%s\t%s",
                  json_hex(module, "module"), json_hex(module, "context"),
                  json_integer(module, "device", 0),
                  text_size((uint64_t)json_integer(module, "size", 0)).text,
                  json_boolean(module, "system") ? "driver" : "program");
    }
    table_print(&table, 0, "llrr");
}

static bool list_modules(struct invocation *invocation, struct error *error)
{
    SCOPED_JSON json_object *result = invocation_call(invocation, "modules", NULL, error);
    if (!result)
        return false;
    json_object *modules = json_get(result, "modules");
    for (size_t i = json_length(modules); i-- > 0 && !invocation_flag(invocation, "all");) {
        if (json_boolean(json_at(modules, i), "system"))
            json_object_array_del_idx(modules, i, 1);
    }
    invocation_print(invocation, result, print_modules);
    return true;
}

static bool save_module(struct invocation *invocation, const char *path, struct error *error)
{
    uint64_t module;
    if (!parse_address(invocation->arguments[0], &module, error) ||
        !outputs_check(invocation, INPUT_OTHER, NULL, error))
        return false;
    SCOPED_JSON json_object *params = json_object_new_object();
    json_set_hex(params, "module", module);
    struct client *client = invocation_client(invocation, error);
    SCOPED(buffer_deinit) struct buffer image = {0};
    SCOPED_JSON json_object *result = json_object_new_object();
    json_set_hex(result, "module", module);
    if (!client || !client_fetch(client, "image", params, invocation->deadline, &image, error) ||
        !query_save(path, &image, result, error))
        return false;
    invocation_print(invocation, result, query_print_saved);
    return true;
}

static bool run_modules(struct invocation *invocation, struct error *error)
{
    const char *path = invocation_text(invocation, "output");
    if ((path != NULL) != (invocation->argument_count > 0))
        return fail(error, ERROR_USAGE, "to save a cubin, give both: modules MODULE -o FILE");
    return path ? save_module(invocation, path, error) : list_modules(invocation, error);
}

const struct command command_modules = {
    .name = "modules",
    .arguments = "[MODULE -o FILE]",
    .summary = "List the loaded modules, or save one's cubin",
    .options = (const struct command_option[]){{"all", 'a', NULL, "also list the driver's own"},
                                               {"output", 'o', "FILE", "save MODULE's cubin here"},
                                               COMMAND_FORCE_OPTION,
                                               {0}},
    .maximum_arguments = 1,
    .run = run_modules,
};

struct function_search {
    const char *pattern;
    uint64_t module; /* 0 for all */
    json_object *found;
};

static bool name_fits(const char *pattern, const char *name)
{
    return strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static bool add_functions(void *context, uint64_t module, struct cubin *cubin)
{
    struct function_search *search = context;
    size_t count = 0;
    const struct cubin_function *functions = cubin_functions(cubin, &count);
    for (const struct cubin_function *function = functions; count-- > 0; function++) {
        SCOPED_FREE char *name = demangle(function->name, DEMANGLE_SHORT);
        if (!name ||
            !(name_fits(search->pattern, name) || strcmp(search->pattern, function->name) == 0))
            continue;
        json_object *entry = json_push(search->found, json_object_new_object());
        json_set_text(entry, "name", name);
        json_set_text(entry, "symbol", function->name);
        json_set_hex(entry, "module", module);
        if (function->address)
            json_set_hex(entry, "address", function->address);
        json_set_integer(entry, "size", (int64_t)function->size);
        json_set_boolean(entry, "kernel", function->is_kernel);
        json_set_boolean(entry, "loaded", function->address != 0);
    }
    return true;
}

static json_object *collect_functions(struct query *query, struct error *error)
{
    struct function_search *search = query->request;
    SCOPED_JSON json_object *result = json_object_new_object();
    search->found = json_set(result, "functions", json_object_new_array());
    if (!search->module)
        return debuggee_each_module(query->debuggee, add_functions, search, error) ? TAKE(result)
                                                                                   : NULL;
    const struct debuggee_image *image = debuggee_fetch(query->debuggee, search->module, error);
    if (!image)
        return NULL;
    add_functions(search, image->module, image->cubin);
    return TAKE(result);
}

static void print_functions(json_object *result)
{
    struct table table = {0};
    table_row(&table, "ADDRESS\tSIZE\tKIND\tMODULE\tNAME");
    json_each (function, json_get(result, "functions")) {
        table_row(&table, "%s\t%" PRId64 "\t%s\t%s\t%s",
                  json_text(function, "address", "not loaded"), json_integer(function, "size", 0),
                  json_boolean(function, "kernel") ? "kernel" : "function",
                  json_text(function, "module", "?"),
                  text_function(json_text(function, "symbol", NULL)).text);
    }
    table_print(&table, 0, "lr");
}

static bool run_functions(struct invocation *invocation, struct error *error)
{
    struct function_search search = {
        .pattern = invocation->argument_count > 0 ? invocation->arguments[0] : "",
    };
    const char *module = invocation_text(invocation, "module");
    if (module && !parse_address(module, &search.module, error))
        return fail_prefix(error, "--module");
    return query_run(invocation, collect_functions, &search, print_functions, error);
}

const struct command command_functions = {
    .name = "functions",
    .arguments = "[PATTERN]",
    .summary = "List GPU functions whose names contain or match a pattern",
    .options = (const struct command_option[]){{"module", 'm', "MODULE", "in this module only"},
                                               COMMAND_FORCE_OPTION,
                                               {0}},
    .maximum_arguments = 1,
    .run = run_functions,
};

static void print_kernels(json_object *result)
{
    json_object *kernels = json_get(result, "kernels");
    if (json_length(kernels) == 0) {
        text_print("No kernel is resident.\n");
        return;
    }
    struct table table = {0};
    table_row(&table, "GPU\tGRID\tBLOCKS\tWARPS\tKERNEL");
    json_each (kernel, kernels) {
        table_row(&table, "%" PRId64 "\t%" PRId64 "\t%" PRId64 " of %" PRIu64 "\t%" PRId64 "\t%s%s",
                  json_integer(kernel, "device", 0), json_integer(kernel, "grid_id", 0),
                  json_integer(kernel, "resident_blocks", 0),
                  dim3_volume(json_dim3(kernel, "grid")), json_integer(kernel, "warps", 0),
                  text_function(json_text(kernel, "symbol", NULL)).text,
                  text_launch(json_dim3(kernel, "grid"), json_dim3(kernel, "block")).text);
    }
    table_print(&table, 0, "rrrr");
}

static bool run_kernels(struct invocation *invocation, struct error *error)
{
    struct debuggee debuggee = {
        .client = invocation_client(invocation, error),
        .deadline = invocation->deadline,
    };
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!debuggee.client || !debuggee_warps(&debuggee, &snapshot, error))
        return false;
    SCOPED_JSON json_object *report = report_build(&snapshot, REPORT_STANDARD, error);
    if (!report)
        return false;
    SCOPED_JSON json_object *result = json_object_new_object();
    json_set(result, "kernels", json_object_get(json_get(report, "kernels")));
    invocation_print(invocation, result, print_kernels);
    return true;
}

const struct command command_kernels = {
    .name = "kernels",
    .summary = "List the launches that are resident on the GPUs",
    .options = command_force_options,
    .run = run_kernels,
};
