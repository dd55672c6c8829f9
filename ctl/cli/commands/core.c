#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "ctl/cli/command.h"
#include "ctl/cli/outputs.h"
#include "ctl/render/output.h"
#include "ctl/render/text.h"

#define TERMINAL_PROGRESS_PERIOD (250 * MILLISECOND)
#define LOG_PROGRESS_PERIOD (5 * SECOND)

static bool add_skipped(json_object *skip, const char *word, struct error *error)
{
    static const char *const spaces[] = {"global", "shared", "local", "constant"};
    size_t before = json_length(skip);
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (parse_is_word(word, spaces[i]) || parse_is_word(word, "all"))
            json_push(skip, json_new_text(spaces[i]));
    }
    return json_length(skip) > before ||
           fail(error, ERROR_USAGE, "--skip takes global, shared, local, constant or all, not '%s'",
                word);
}

static bool read_skipped(const struct invocation *invocation, json_object *skip,
                         struct error *error)
{
    vector_each (option, &invocation->options) {
        if (strcmp(option->name, "skip") != 0)
            continue;
        SCOPED_FREE char *list = strdup(option->value);
        if (!list)
            return fail_memory(error);
        for (char *rest = list; rest;) {
            if (!add_skipped(skip, strsep(&rest, ","), error))
                return false;
        }
    }
    return true;
}

/* Absolute, because the job writes it from a directory of its own. */
static bool choose_path(struct invocation *invocation, struct buffer *path, struct error *error)
{
    const char *name = invocation->argument_count ? invocation->arguments[0]
                                                  : invocation_text(invocation, "output");
    if (invocation->argument_count && invocation_flag(invocation, "output"))
        return fail(error, ERROR_USAGE, "core writes one file: give FILE or --output, not both");
    if (name && output_descriptor(name) >= 0)
        return fail(error, ERROR_USAGE, "the driver writes a core dump to a named file only");
    if (name && !outputs_check_path("core", name, INPUT_CORE, error))
        return false;
    if (!name || name[0] != '/') {
        char directory[PATH_MAX];
        if (!getcwd(directory, sizeof directory))
            return fail_errno(error, ERROR_FAILED, "cannot tell the current directory");
        buffer_printf(path, "%s/", strcmp(directory, "/") == 0 ? "" : directory);
    }
    if (name) {
        buffer_printf(path, "%s", name);
    } else {
        SCOPED_JSON json_object *status = invocation_call(invocation, "status", NULL, error);
        if (!status)
            return false;
        buffer_printf(path, "warpspy-%u-%lld.core", (unsigned)json_integer(status, "pid", 0),
                      (long long)(clock_wall() / SECOND));
    }
    return !path->failed || fail_memory(error);
}

static void show_progress(const char *path, int64_t elapsed, bool terminal)
{
    /* The unfinished file is out of sight when the job has other mounts than we do. */
    struct stat status;
    SCOPED(buffer_deinit) struct buffer partial = {0};
    buffer_printf(&partial, "%s.partial", path);
    bool visible = stat(buffer_text(&partial), &status) == 0;
    fprintf(stderr, "%swarpspy: %s%s%s%s", terminal ? "\r" : "", text_duration(elapsed).text,
            visible ? ", written: " : "", visible ? text_size((uint64_t)status.st_size).text : "",
            terminal ? "\033[K" : "\n");
}

static json_object *await_core(const struct invocation *invocation, struct client *client,
                               int64_t id, const char *path, struct error *error)
{
    bool terminal = isatty(STDERR_FILENO);
    int64_t period = terminal ? TERMINAL_PROGRESS_PERIOD : LOG_PROGRESS_PERIOD;
    int64_t start = clock_now();
    json_object *result;
    text_warn("writing %s; the GPU is stopped meanwhile", path);
    for (;;) {
        int64_t next = MINIMUM(clock_now() + period, invocation->deadline);
        result = client_receive(client, id, next, error);
        /* An early timeout is the agent's own answer. */
        if (result || error->code != ERROR_TIMEOUT || clock_now() < next ||
            next == invocation->deadline)
            break;
        show_progress(path, clock_now() - start, terminal);
    }
    if (terminal)
        fputs("\r\033[K", stderr);
    json_set_seconds(result, "elapsed", clock_now() - start);
    return result;
}

static void print_core(json_object *core)
{
    text_print("Wrote %s (%s) in %s.\n", json_text(core, "path", ""),
               text_size((uint64_t)json_integer(core, "size", 0)).text,
               text_duration(json_seconds(core, "elapsed")).text);
    text_print("Read it with `warpspy show`, or with `target cudacore` in cuda-gdb.\n");
}

static bool run_core(struct invocation *invocation, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    SCOPED(buffer_deinit) struct buffer path = {0};
    if (!read_skipped(invocation, json_set(params, "skip", json_object_new_array()), error) ||
        !choose_path(invocation, &path, error))
        return false;
    json_set_text(params, "path", path.data);
    struct client *client = invocation_client(invocation, error);
    int64_t id;
    if (!client || !client_send(client, "core", params, invocation->deadline, &id, error))
        return false;
    SCOPED_JSON json_object *core = await_core(invocation, client, id, path.data, error);
    if (core)
        invocation_print(invocation, core, print_core);
    return core != NULL;
}

const struct command command_core = {
    .name = "core",
    .arguments = "[FILE]",
    .summary = "Write a GPU core dump that cuda-gdb opens; the job carries on",
    .details = "The job's driver writes the file, so FILE is a path as the job sees it. It holds\n"
               "all of the job's GPU memory unless you skip that, and the GPU is stopped until it\n"
               "is written.",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FILE", "the same as FILE (default: warpspy-PID-TIME.core here)"},
            {"skip", 0, "MEMORY", "leave out global, shared, local, constant or all; a list"},
            COMMAND_FORCE_OPTION,
            {0},
        },
    .maximum_arguments = 1,
    .open_ended = true,
    .run = run_core,
};
