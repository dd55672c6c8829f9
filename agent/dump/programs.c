#include "agent/dump/programs.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "agent/dump/spawn.h"
#include "agent/runtime/settings.h"
#include "base/prefix.h"
#include "base/scope.h"
#include "base/vector.h"

static VECTOR(char *) environment;
static char *cli;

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

void programs_prepare(void)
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

/* The path travels as an argument and a variable, never as part of a command. */
static int start(char *const arguments[], const struct program_run *run)
{
    SCOPED(buffer_deinit) struct buffer variable = {0};
    SCOPED_FREE char **variables = calloc(environment.count + 2, sizeof *variables);
    buffer_printf(&variable, "WARPSPY_REPORT=%s", run->report ? run->report : "");
    if (!variables || variable.failed)
        return -1;
    variables[0] = variable.data;
    for (size_t i = 0; i < environment.count; i++)
        variables[i + 1] = environment.items[i];
    return spawn_and_wait(arguments, variables, run->input, run->patience, run->output);
}

int programs_run_command(const char *command, const struct program_run *run)
{
    char *arguments[] = {"/bin/sh", "-c", (char *)command, "warpspy", (char *)run->report, NULL};
    return start(arguments, run);
}

int programs_run_cli(const char *word, const struct program_run *run)
{
    char *file = run->report ? (char *)run->report : "-";
    char *beside[] = {cli, (char *)word, "--", file, NULL};
    char *searched[] = {"/bin/sh", "-c", "exec warpspy \"$@\"", "warpspy", (char *)word, "--",
                        file,      NULL};
    return start(cli ? beside : searched, run);
}
