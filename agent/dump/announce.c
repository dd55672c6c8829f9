#include "agent/dump/announce.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "agent/dump/spawn.h"
#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/prefix.h"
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

static VECTOR(char *) environment;
static char *cli;
static atomic_uint running;

/* bin/warpspy beside this library's folder. */
static char *find_cli(void)
{
    Dl_info place;
    char library[PATH_MAX];
    if (!dladdr(&environment, &place) || !realpath(place.dli_fname, library))
        return NULL;
    *strrchr(library, '/') = '\0';
    SCOPED(buffer_deinit) struct buffer path = {0};
    buffer_printf(&path, "%s/../bin/warpspy", library);
    return access(buffer_text(&path), X_OK) == 0 ? strdup(path.data) : NULL;
}

void announce_prepare(void)
{
    if (!settings.watchdog && !settings.signal && !settings.on_report)
        return;
    cli = find_cli();
    for (char **variable = environ; variable && *variable; variable++) {
        if (starts_with(*variable, "LD_PRELOAD="))
            continue;
        char **copy = vector_push(&environment);
        if (copy)
            *copy = strdup(*variable);
    }
}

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

/* The path travels as an argument and a variable, never as part of the command. */
static int run_and_log(char *const arguments[], const struct announcement *announcement,
                       int64_t patience, bool if_failed)
{
    const char *path = announcement->path;
    SCOPED(buffer_deinit) struct buffer variable = {0};
    SCOPED(buffer_deinit) struct buffer output = {0};
    SCOPED_FREE char **variables = calloc(environment.count + 2, sizeof *variables);
    buffer_printf(&variable, "WARPSPY_REPORT=%s", path ? path : "");
    if (!variables || variable.failed)
        return -1;
    variables[0] = variable.data;
    for (size_t i = 0; i < environment.count; i++)
        variables[i + 1] = environment.items[i];
    int status = spawn_and_wait(arguments, variables, path ? NULL : &announcement->snapshot,
                                patience, &output);
    if (status == 0 || if_failed)
        log_lines(output.data);
    return status;
}

static void log_verdict(const struct announcement *announcement)
{
    char *path = announcement->path ? announcement->path : "-";
    char *beside[] = {cli, "show", "--", path, NULL};
    char *searched[] = {"/bin/sh", "-c", "exec warpspy show -- \"$1\"", "warpspy", path, NULL};
    int status = run_and_log(cli ? beside : searched, announcement, VERDICT_PATIENCE, false);
    if (status != 0 && announcement->path)
        log_message("for the cause, run: warpspy show %s", path);
    else if (status != 0)
        log_message("for the cause, run: warpspy dump %d", getpid());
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
    if (settings.on_report && announcement->path) {
        char *arguments[] = {"/bin/sh",          "-c", (char *)settings.on_report, "warpspy",
                             announcement->path, NULL};
        int status = run_and_log(arguments, announcement, COMMAND_PATIENCE, true);
        if (status != 0)
            log_message("WARPSPY_ON_REPORT failed with status %d", status);
    }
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
