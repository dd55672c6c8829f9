#include "ctl/cli/commands/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "ctl/cli/gathering.h"
#include "ctl/cli/outputs.h"
#include "ctl/render/html/html.h"
#include "ctl/render/output.h"
#include "ctl/render/text.h"

#define LAUNCHER_GRACE (5 * SECOND) /* to start, and to bring word of the nodes' own timeouts */

enum {
    OPTION_LIMIT = 8,
    CHOSEN_LIMIT = 4096,
};

static struct gathering gathering_for(const struct invocation *invocation)
{
    return (struct gathering){
        .parts = invocation_text(invocation, "html") ? REPORT_PLACEMENT : REPORT_STANDARD,
    };
}

static bool compare(struct gathering *gathering, struct error *error)
{
    gathering->job.is_selection |= gathering->incomplete;
    return (gathering->job.ranks.count && job_compare(&gathering->job)) || fail_memory(error);
}

static bool present(struct invocation *invocation, struct gathering *gathering, struct error *error)
{
    gathering_add_reports(gathering);
    SCOPED_JSON json_object *report = job_report(&gathering->job, gathering->notes);
    const char *page = invocation_text(invocation, "html");
    if (!report)
        return fail_memory(error);
    struct error problem;
    bool written = page && html_write(report, page, &problem);
    if (page && !written)
        outputs_failed(invocation, &problem);
    if (gathering->incomplete)
        invocation->status = EXIT_STATUS_FAILED;
    if (output_is_standard(page))
        return true;
    if (invocation->json) {
        json_each (state, json_get(report, "states")) {
            if (json_get(state, "report"))
                json_object_object_del(json_get(state, "report"), "placement");
        }
        invocation_print(invocation, report, NULL);
        return true;
    }
    job_print(report, invocation_flag(invocation, "full"));
    if (written)
        text_print("Wrote %s\n", page);
    if (gathering->directory && !gathering->incomplete)
        text_print("Saved the snapshots in %s\n", gathering->directory);
    return true;
}

bool ranks_show(struct invocation *invocation, struct error *error)
{
    SCOPED(gathering_deinit) struct gathering gathering = gathering_for(invocation);
    struct receiver receiver = gathering_receiver(&gathering);
    for (char *const *path = invocation->arguments; *path; path++) {
        struct stat about;
        gathering.job.mixes_runs |= stat(*path, &about) == 0 && S_ISDIR(about.st_mode);
    }
    gathering.job.is_selection = !gathering.job.mixes_runs;
    return gather_files(&receiver, invocation->arguments, error) && compare(&gathering, error) &&
           present(invocation, &gathering, error);
}

static bool make_directory(const char *path, struct error *error)
{
    if (output_descriptor(path) >= 0)
        return fail(error, ERROR_USAGE, "with --all, -o names a directory");
    struct stat status;
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return fail_errno(error, ERROR_FAILED, "cannot make the directory %s", path);
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return fail(error, ERROR_USAGE, "with --all, -o names a directory, and %s is not one",
                    path);
    return true;
}

static struct phrase milliseconds_option(const char *name, int64_t duration)
{
    return text_format("--%s=%" PRId64 "ms", name, duration / MILLISECOND);
}

/* ssh and pdsh hand the words to another shell, so ours need no quoting. */
static bool gather_nodes(const struct invocation *invocation, struct gathering *gathering,
                         json_object *params, const char *chosen, struct error *error)
{
    char own_path[PATH_MAX] = {0};
    const char *program = invocation_text(invocation, "remote");
    if (!program && readlink("/proc/self/exe", own_path, sizeof own_path - 1) < 0)
        return fail_errno(error, ERROR_FAILED, "cannot tell where warpspy is; give --remote");

    struct phrase options[OPTION_LIMIT];
    size_t count = 0;
    SCOPED(buffer_deinit) struct buffer relay = {0};
    buffer_printf(&relay, "--relay=%s%s", gathering->name, chosen ? chosen : "");
    options[count++] = milliseconds_option("timeout", MAXIMUM(invocation->timeout, MILLISECOND));
    if (json_get(params, "samples"))
        options[count++] = text_format("--samples=%" PRId64, json_integer(params, "samples", 0));
    if (json_get(params, "interval"))
        options[count++] = milliseconds_option("interval", json_seconds(params, "interval"));
    if (invocation_flag(invocation, "quick"))
        options[count++] = text_format("--quick");
    if (json_boolean(params, "warps"))
        options[count++] = text_format("--warps");
    if (json_boolean(params, "force"))
        options[count++] = text_format("--force");
    if (gathering->directory)
        options[count++] = text_format("--output=-");
    if (gathering->parts & REPORT_PLACEMENT)
        options[count++] = text_format("--html=-");
    const char *words[COUNT_OF(options) + 4] = {program ? program : own_path, "dump",
                                                buffer_text(&relay)};
    for (size_t i = 0; i < count; i++)
        words[3 + i] = options[i].text;

    struct receiver receiver = gathering_receiver(gathering);
    return gather_through(&receiver, invocation_text(invocation, "via"), words,
                          invocation->deadline + LAUNCHER_GRACE, error);
}

/* Every process or, with `chosen`, those. */
static bool gather(const struct invocation *invocation, struct gathering *gathering,
                   json_object *params, const char *chosen, struct error *error)
{
    struct receiver receiver = gathering_receiver(gathering);
    json_set_boolean(params, "with_peers", !chosen);
    if (invocation_text(invocation, "via"))
        return gather_nodes(invocation, gathering, params, chosen, error);
    return gather_agents(&receiver,
                         (struct gather_plan){.params = params,
                                              .settle = chosen ? 0 : RANK_LEAST_WAIT,
                                              .deadline = invocation->deadline,
                                              .run = gathering->relays ? gathering->name : NULL,
                                              .chosen = chosen},
                         error);
}

/* Ranks with collectives queued have told only their hosts' side. Those that the others turn out to
 * wait for are asked for their warps. */
static bool look_closer(const struct invocation *invocation, struct gathering *gathering,
                        json_object *params, struct error *error)
{
    SCOPED(buffer_deinit) struct buffer chosen = {0};
    size_t count = 0;
    vector_each (rank, &gathering->job.ranks)
        if (rank->wants_gpu && count++ < CHOSEN_LIMIT)
            buffer_printf(&chosen, "+%u", rank->pid);
    if (!count)
        return true;
    job_reopen(&gathering->job);
    struct receiver receiver = gathering_receiver(gathering);
    struct error problem;
    if (!gather(invocation, gathering, params, buffer_text(&chosen), &problem))
        gather_note(&receiver, false, "No warps were read: %s.", problem.message);
    bool compared = compare(gathering, error);
    gathering->job.superseded = 0;
    return compared;
}

bool ranks_dump(struct invocation *invocation, json_object *params, struct error *error)
{
    SCOPED(gathering_deinit) struct gathering gathering = gathering_for(invocation);
    const char *token = invocation_text(invocation, "relay");
    struct phrase name =
        token ? text_format("%.*s", (int)strcspn(token, "+"), token)
              : text_format("%x-%" PRIx64, (unsigned)getpid(), (uint64_t)clock_wall());
    gathering.name = name.text;
    gathering.directory = invocation_text(invocation, "output");
    gathering.relays = token;
    if (invocation->target)
        return fail(error, ERROR_USAGE, "--all dumps every process, so it takes no -p");
    if (invocation_flag(invocation, "remote") && !invocation_flag(invocation, "via"))
        return fail(error, ERROR_USAGE, "--remote goes with --via");
    if (token)
        return gather(invocation, &gathering, params, strchr(token, '+'), error);
    if (gathering.directory && !make_directory(gathering.directory, error)) {
        if (error->code == ERROR_USAGE)
            return false;
        outputs_failed(invocation, error);
        gathering.directory = NULL;
    }
    if (!gather(invocation, &gathering, params, NULL, error) || !compare(&gathering, error) ||
        !look_closer(invocation, &gathering, params, error) ||
        !present(invocation, &gathering, error))
        return false;
    if (gathering.refused && !invocation->force)
        text_warn("did not attach to every process. --force " CLIENT_FORCE_RISK);
    return true;
}
