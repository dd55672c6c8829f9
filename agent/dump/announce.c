#include "agent/dump/announce.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/dump/programs.h"
#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/scope.h"
#include "cubin/demangle.h"
#include "snapshot/file.h"

#define VERDICT_PATIENCE (30 * SECOND)
#define COMMAND_PATIENCE (300 * SECOND)

enum {
    KERNELS_LOGGED = 8,
    LINES_LOGGED = 40,
    RUNNING_LIMIT = 8,
};

struct announcement {
    bool with_verdict;
    char *path;             /* NULL when it was not saved */
    struct buffer snapshot; /* then, its file form */
};

static atomic_uint running;

void announce_kernels(const struct snapshot *snapshot)
{
    if (snapshot->unavailable)
        log_message("%s: cannot read the GPU: %s", snapshot->trigger, snapshot->unavailable);
    for (size_t i = 0; i < MINIMUM(snapshot->kernels.count, KERNELS_LOGGED); i++) {
        const struct snapshot_kernel *kernel = &snapshot->kernels.items[i];
        SCOPED_FREE char *name = demangle(kernel->name ? kernel->name : "a kernel", DEMANGLE_SHORT);
        log_message("%s: GPU %u runs %.400s<<<(%u,%u,%u),(%u,%u,%u)>>>", snapshot->trigger,
                    kernel->device, name ? name : "", kernel->grid.x, kernel->grid.y,
                    kernel->grid.z, kernel->block.x, kernel->block.y, kernel->block.z);
    }
}

static void log_lines(char *text)
{
    char *rest = NULL;
    char *line = text ? strtok_r(text, "\n", &rest) : NULL;
    for (size_t count = 0; line && count < LINES_LOGGED; count++) {
        log_message("  %s", line);
        line = strtok_r(NULL, "\n", &rest);
    }
}

static void log_verdict(const struct announcement *announcement)
{
    SCOPED(buffer_deinit) struct buffer output = {0};
    const char *path = announcement->path;
    struct program_run run = {path, path ? NULL : &announcement->snapshot, VERDICT_PATIENCE,
                              &output};
    if (programs_run_cli("show", &run) == 0)
        log_lines(output.data);
    else if (path)
        log_message("for the cause, run: warpspy show %s", path);
    else
        log_message("for the cause, run: warpspy dump -p %d", getpid());
}

static void run_command(const char *path)
{
    SCOPED(buffer_deinit) struct buffer output = {0};
    int status = programs_run_command(settings.on_report,
                                      &(struct program_run){path, NULL, COMMAND_PATIENCE, &output});
    log_lines(output.data);
    if (status != 0)
        log_message("WARPSPY_ON_REPORT failed with status %d", status);
}

static void announcement_destroy(struct announcement *announcement)
{
    free(announcement->path);
    buffer_deinit(&announcement->snapshot);
    free(announcement);
}

static void run(void *argument)
{
    struct announcement *announcement = argument;
    if (announcement->with_verdict)
        log_verdict(announcement);
    if (settings.on_report && announcement->path)
        run_command(announcement->path);
    announcement_destroy(announcement);
    running--;
}

/* Takes the announcement. */
static void follow_up(struct announcement *announcement)
{
    if (running++ < RUNNING_LIMIT && worker_start("warpspy-report", run, announcement, NULL))
        return;
    running--;
    log_message("too busy to follow up on %s", announcement->path ?: "the report");
    announcement_destroy(announcement);
}

void announce_report(const char *path, bool with_verdict)
{
    if (!with_verdict && !settings.on_report)
        return;
    struct announcement *announcement = calloc(1, sizeof *announcement);
    if (!announcement)
        return;
    announcement->with_verdict = with_verdict;
    announcement->path = strdup(path);
    if (announcement->path)
        follow_up(announcement);
    else
        announcement_destroy(announcement);
}

void announce_unsaved(const struct snapshot *snapshot)
{
    struct announcement *announcement = calloc(1, sizeof *announcement);
    if (!announcement)
        return;
    announcement->with_verdict = true;
    if (snapshot_encode(snapshot, &announcement->snapshot, NULL))
        follow_up(announcement);
    else
        announcement_destroy(announcement);
}
