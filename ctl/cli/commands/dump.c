/* `dump` and `show`: the same report, from a live process or from files. */
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "ctl/cli/command.h"
#include "ctl/cli/commands/ranks.h"
#include "ctl/cli/outputs.h"
#include "ctl/render/html/html.h"
#include "ctl/render/output.h"
#include "ctl/render/report/report.h"
#include "ctl/render/text.h"
#include "ctl/sources/input.h"
#include "ctl/sources/launch_stacks.h"
#include "ctl/sources/listing.h"
#include "ctl/sources/records.h"
#include "ctl/sources/stacks/resolve.h"
#include "snapshot/file.h"

enum {
    SAMPLE_LIMIT = 8
};

static bool print_report(const struct invocation *invocation, const struct snapshot *snapshot,
                         struct error *error)
{
    if (outputs_take_standard(invocation))
        return true;
    SCOPED_JSON json_object *report = report_build(snapshot, REPORT_STANDARD, error);
    if (report && invocation->json)
        invocation_print(invocation, report, NULL);
    else if (report)
        report_print(report, invocation_flag(invocation, "full"));
    return report != NULL;
}

static bool save_snapshot(const struct snapshot *snapshot, const char *path, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    return snapshot_encode(snapshot, &bytes, error) &&
           output_write(path, bytes.data, bytes.size, error);
}

static bool save_page(const struct snapshot *snapshot, const char *path, struct error *error)
{
    SCOPED_JSON json_object *report = report_build(snapshot, REPORT_PLACEMENT, error);
    return report && html_write(report, path, error);
}

/* A file that cannot be written must not cost the report, nor the other way round. */
static bool present(struct invocation *invocation, const struct snapshot *snapshot, bool printed,
                    struct error *error)
{
    const char *file = invocation_text(invocation, "output");
    const char *page = invocation_text(invocation, "html");
    struct error problems[2];
    bool saved = file && save_snapshot(snapshot, file, &problems[0]);
    bool written = page && save_page(snapshot, page, &problems[1]);
    bool shown = printed || print_report(invocation, snapshot, error);
    bool chatty = !invocation->json && !outputs_take_standard(invocation);
    if (written && chatty)
        text_print("Wrote %s\n", page);
    if (saved && chatty)
        text_print("Saved %s\n", file);
    if (file && !saved)
        outputs_failed(invocation, &problems[0]);
    if (page && !written)
        outputs_failed(invocation, &problems[1]);
    return shown;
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
    if (invocation->force || invocation_flag(invocation, "warps"))
        json_set_boolean(params, "warps", true);
    if (invocation->force)
        json_set_boolean(params, "force", true);
    return true;
}

static bool check_destinations(const struct invocation *invocation, struct error *error)
{
    if (invocation_flag(invocation, "remote"))
        return fail(error, ERROR_USAGE, "--remote goes with --all --via");
    const char *file = invocation_text(invocation, "output");
    return !file || !isatty(output_descriptor(file)) ||
           fail(error, ERROR_USAGE, "a snapshot is binary: redirect it, or name a file");
}

static bool capture(struct invocation *invocation, json_object *params, struct snapshot *snapshot,
                    struct error *error)
{
    struct client *client = invocation_client(invocation, error);
    if (!client ||
        !client_snapshot_with_health(client, params, invocation->deadline, snapshot, error))
        return false;
    stacks_resolve(snapshot, client_peer_pid(client));
    if (!invocation_flag(invocation, "quick"))
        launch_stacks_resolve(snapshot, client_peer_pid(client));
    return true;
}

/* The host's side comes before the question, and is kept unless a forced dump replaces it. */
static bool present_refusal(struct invocation *invocation, json_object *params,
                            const struct snapshot *refused, struct error *error)
{
    struct error refusal = {0};
    client_require_warps(refused, &refusal);
    if (!invocation_can_ask(invocation)) {
        bool presented = present(invocation, refused, false, error);
        /* A report in words has said what --force risks. */
        if (invocation->json || outputs_take_standard(invocation))
            invocation_offer_force(invocation, &refusal);
        text_warn("%s", refusal.message);
        return presented;
    }
    bool printed = isatty(STDOUT_FILENO) && print_report(invocation, refused, NULL);
    if (invocation_offer_force(invocation, &refusal)) {
        SCOPED(snapshot_deinit) struct snapshot forced = {0};
        json_set_boolean(params, "warps", true);
        if (capture(invocation, params, &forced, &refusal))
            return present(invocation, &forced, false, error);
        outputs_failed(invocation, &refusal);
    }
    return present(invocation, refused, printed, error);
}

static bool dump_agents(struct invocation *invocation, struct error *error)
{
    SCOPED_JSON json_object *params = json_object_new_object();
    if (!read_params(invocation, params, error))
        return false;
    /* To a relay, -o and --html only say what to send. */
    if (!invocation_flag(invocation, "relay") &&
        !outputs_check(invocation, INPUT_SNAPSHOT, NULL, error))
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
    if (!capture(invocation, params, &snapshot, error))
        return false;
    return snapshot.look == SNAPSHOT_LOOK_REFUSED
               ? present_refusal(invocation, params, &snapshot, error)
               : present(invocation, &snapshot, false, error);
}

static bool is_meant(const char *target, const struct death *death)
{
    const char *colon = target ? strrchr(target, ':') : NULL;
    uint64_t pid = 0;
    return !target || (parse_unsigned(colon ? colon + 1 : target, INT32_MAX, &pid, NULL) &&
                       pid == death->snapshot.pid);
}

static void point_to_death(const char *target, struct error *error)
{
    SCOPED(death_list_deinit) death_list deaths = {0};
    records_list_deaths(&deaths);
    vector_each (death, &deaths) {
        if (!is_meant(target, death))
            continue;
        const struct snapshot *process = &death->snapshot;
        struct error absence = *error;
        error_set(error, ERROR_NO_AGENT,
                  "%s. Pid %u (%s) ended %s ago, and 'warpspy show' reads what it left in %s",
                  absence.message, process->pid, text_command(process->command).text,
                  text_duration(MAXIMUM(clock_wall() - process->last_alive, 0)).text,
                  dirname(death->path));
        return;
    }
}

static bool run_dump(struct invocation *invocation, struct error *error)
{
    if (dump_agents(invocation, error))
        return true;
    if (error->code == ERROR_NO_AGENT)
        point_to_death(invocation->target, error);
    return false;
}

static bool run_show(struct invocation *invocation, struct error *error)
{
    const char *path = invocation->arguments[0];
    struct stat about;
    if (!outputs_check(invocation, INPUT_OTHER, invocation->arguments, error))
        return false;
    if (invocation->argument_count > 1)
        return ranks_show(invocation, error);
    SCOPED(listing_deinit) struct listing listing = {0};
    bool is_directory = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    if (!(is_directory ? listing_add_directory : listing_add_file)(&listing, path, error))
        return false;
    if (is_directory && (listing.files.count > 1 || !listing.records))
        return ranks_show(invocation, error);
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    if (!listing_load(listing.files.items, &snapshot, error))
        return false;
    vector_each (note, &listing.notes)
        snapshot_note(&snapshot, "%s", *note);
    return present(invocation, &snapshot, false, error);
}

#define PRESENTATION_OPTIONS                                       \
    {"full", 'f', NULL, "show everything, not just one screen"},   \
    {                                                              \
        "html", 0, "FILE", "also write the report as one web page" \
    }

const struct command command_dump = {
    .name = "dump",
    .summary = "Say why a process, or with --all a job, hangs; it carries on",
    .details =
        "It looks at the host first, and attaches only when the GPU's work stands still and\n"
        "an attach is safe. The GPU then stops briefly for each sample. After an attach,\n"
        "profilers such as torch.profiler record no kernels in that process.",
    .options =
        (const struct command_option[]){
            {"output", 'o', "FILE", "also save a snapshot for 'show'; with --all, a directory"},
            PRESENTATION_OPTIONS,
            {"warps", 0, NULL, "read the warps of a job that is moving, too"},
            COMMAND_FORCE_OPTION,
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
        "A directory also has the records of processes that have died. '-' is standard input.",
    .options = (const struct command_option[]){PRESENTATION_OPTIONS, {0}},
    .minimum_arguments = 1,
    .maximum_arguments = COMMAND_MANY,
    .without_agent = true,
    .run = run_show,
};
