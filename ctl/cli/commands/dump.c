/* `dump` and `show`: the same report, from a live process or from files. */
#include <string.h>
#include <sys/stat.h>

#include "ctl/cli/command.h"
#include "ctl/cli/commands/ranks.h"
#include "ctl/render/html/html.h"
#include "ctl/render/output.h"
#include "ctl/render/report/report.h"
#include "ctl/render/text.h"
#include "ctl/sources/input.h"
#include "ctl/sources/launch_stacks.h"
#include "snapshot/file.h"

enum {
    SAMPLE_LIMIT = 8
};

static bool is_standard_output(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

static bool present(struct invocation *invocation, const struct snapshot *snapshot,
                    struct error *error)
{
    const char *page = invocation_text(invocation, "html");
    SCOPED_JSON json_object *report =
        report_build(snapshot, page ? REPORT_PLACEMENT : REPORT_STANDARD, error);
    if (!report || (page && !html_write(report, page, error)))
        return false;
    if (is_standard_output(page) || is_standard_output(invocation_text(invocation, "output")))
        return true;
    json_object_object_del(report, "placement");
    if (invocation->json)
        invocation_print(invocation, report, NULL);
    else
        report_print(report, invocation_flag(invocation, "full"));
    if (page && !invocation->json)
        text_print("Wrote %s\n", page);
    return true;
}

static bool read_params(const struct invocation *invocation, json_object *params,
                        struct error *error)
{
    bool quick = invocation_flag(invocation, "quick");
    uint64_t samples = quick ? 1 : 0;
    int64_t interval = -1;
    if (!invocation_unsigned(invocation, "samples", 1, SAMPLE_LIMIT, &samples, error) ||
        !invocation_duration(invocation, "interval", &interval, error))
        return false;
    if (samples)
        json_set_integer(params, "samples", (int64_t)samples);
    if (interval >= 0)
        json_set_seconds(params, "interval", interval);
    if (quick)
        json_set_boolean(params, "evidence", false);
    return true;
}

static bool check_destinations(const struct invocation *invocation, struct error *error)
{
    if (invocation_flag(invocation, "remote"))
        return fail(error, ERROR_USAGE, "--remote goes with --all --via");
    if (!is_standard_output(invocation_text(invocation, "output")))
        return true;
    if (isatty(STDOUT_FILENO))
        return fail(error, ERROR_USAGE, "a snapshot is binary: redirect it, or name a file");
    if (invocation->json || is_standard_output(invocation_text(invocation, "html")))
        return fail(error, ERROR_USAGE, "'-o -' leaves no room for a report on standard output");
    return true;
}

static bool save(const struct snapshot *snapshot, const char *path, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    return snapshot_encode(snapshot, &bytes, error) &&
           output_write(is_standard_output(path) ? "-" : path, bytes.data, bytes.size, error);
}

/* A file that cannot be written must not cost the report, nor the other way round. */
static bool save_and_present(struct invocation *invocation, const struct snapshot *snapshot,
                             struct error *error)
{
    const char *path = invocation_text(invocation, "output");
    struct error problem;
    bool saved = !path || save(snapshot, path, &problem);
    bool presented = present(invocation, snapshot, error);
    if (!saved) {
        text_warn("%s", problem.message);
        invocation->status = EXIT_STATUS_FAILED;
    } else if (path && !invocation->json && !is_standard_output(path) &&
               !is_standard_output(invocation_text(invocation, "html"))) {
        text_print("Saved %s\n", path);
    }
    return presented;
}

static bool run_dump(struct invocation *invocation, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    if (!read_params(invocation, params, error))
        return false;
    /* The time between samples is not the agent being slow. */
    if (!invocation_flag(invocation, "timeout")) {
        int64_t waiting =
            json_seconds(params, "interval") * (json_integer(params, "samples", 2) - 1);
        invocation->timeout += waiting;
        invocation->deadline += waiting;
    }
    if (invocation_flag(invocation, "all") || invocation_flag(invocation, "via") ||
        invocation_flag(invocation, "relay"))
        return ranks_dump(invocation, params, error);
    if (!check_destinations(invocation, error))
        return false;

    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    struct client *client = invocation_client(invocation, error);
    if (!client ||
        !client_snapshot_with_health(client, params, invocation->deadline, &snapshot, error))
        return false;
    if (!invocation_flag(invocation, "quick"))
        launch_stacks_resolve(&snapshot, client_peer_pid(client));
    return save_and_present(invocation, &snapshot, error);
}

static bool run_show(struct invocation *invocation, struct error *error)
{
    const char *path = invocation->arguments[0];
    struct stat about;
    if (invocation->argument_count > 1 || (stat(path, &about) == 0 && S_ISDIR(about.st_mode)))
        return ranks_show(invocation, error);
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    return input_load(path, &snapshot, error) && present(invocation, &snapshot, error);
}

#define PRESENTATION_OPTIONS                                       \
    {"full", 'f', NULL, "show everything, not just one screen"},   \
    {                                                              \
        "html", 0, "FILE", "also write the report as one web page" \
    }

const struct command command_dump = {
    .name = "dump",
    .summary = "Say where the warps are and why they wait; the job carries on",
    .details = "The GPU stops briefly for each sample. Comparing samples tells stuck from slow.",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FILE", "also save a snapshot for 'show'; with --all, a directory"},
            PRESENTATION_OPTIONS,
            {"samples", 0, "N", "how many samples, 1 to 8 (default 2)"},
            {"interval", 0, "TIME", "how long the GPU runs between them (default 50ms)"},
            {"quick", 'q', NULL,
             "one sample of places and stacks, without the evidence for a cause"},
            {"all", 'a', NULL, "dump every agent on this node, and compare them"},
            {"via", 0, "LAUNCHER",
             "gather every node's through a command, such as 'srun --overlap'"},
            {"remote", 0, "PATH", "where warpspy is on the nodes (default: where it is here)"},
            {"relay", 0, "TOKEN", "what --via runs on each node"},
            {0},
        },
    .run = run_dump,
};

const struct command command_show = {
    .name = "show",
    .arguments = "FILE...",
    .summary = "Report on saved snapshots or driver core dumps",
    .details =
        "No GPU is needed. Several files, or a directory, are compared as the ranks of a job.\n"
        "'-' is standard input.",
    .options = (const struct command_option[]){PRESENTATION_OPTIONS, {0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .run = run_show,
};
