#include "agent/queue/scale.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/runtime/settings.h"
#include "base/scope.h"

#define VARIABLE "CUDA_SCALE_LAUNCH_QUEUES"

enum {
    USUAL_ENTRIES = 1024
};

/* The scales that the driver knows. It has no name for its default. */
static const struct scale {
    const char *name;
    uint32_t entries;
    char *doubled; /* as an entry of the environment */
} scales[] = {
    {"", USUAL_ENTRIES, VARIABLE "=2x"},       {"0.25x", USUAL_ENTRIES / 4, VARIABLE "=0.5x"},
    {"0.5x", USUAL_ENTRIES / 2, VARIABLE "="}, {"1x", USUAL_ENTRIES, VARIABLE "=2x"},
    {"2x", USUAL_ENTRIES * 2, VARIABLE "=4x"},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned callers;
static bool decided;
static char **substitute; /* the environment that the driver gets */
static char *users_entry;
static _Atomic uint32_t bare_entries = USUAL_ENTRIES * 4;
static atomic_bool doubled;
static const char *_Atomic obstacle;

uint32_t scale_bare_entries(void)
{
    return bare_entries;
}

uint32_t scale_entries(void)
{
    return doubled ? 2 * bare_entries : bare_entries;
}

const char *scale_obstacle(void)
{
    return obstacle;
}

/* setenv could free the list under another thread's getenv. This one is never freed. */
static bool set_variable(char *entry)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    substitute = calloc(count + 2, sizeof *substitute);
    if (!substitute)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], VARIABLE "=", sizeof VARIABLE) == 0)
            users_entry = environ[i];
        else
            substitute[kept++] = environ[i];
    }
    substitute[kept] = entry[sizeof VARIABLE] ? entry : NULL;
    environ = substitute;
    return true;
}

static void decide(void)
{
    const char *name = getenv(VARIABLE);
    const struct scale *scale = scales;
    while (scale < scales + COUNT_OF(scales) && strcmp(scale->name, name ? name : "") != 0)
        scale++;
    if (scale == scales + COUNT_OF(scales)) {
        obstacle = VARIABLE " leaves no room to add";
        return;
    }
    bare_entries = scale->entries;
    if (access("/etc/nv_tegra_release", F_OK) == 0 || access("/dev/nvmap", F_OK) == 0)
        obstacle = "a larger launch queue can hang a Jetson";
    else if (settings.pacing || settings.watchdog)
        doubled = set_variable(scale->doubled);
}

void scale_begin(void)
{
    LOCKED(&lock);
    callers++;
    if (!decided)
        decide();
    decided = true;
}

void scale_end(void)
{
    LOCKED(&lock);
    if (--callers || !substitute)
        return;
    substitute = NULL;
    if (users_entry)
        putenv(users_entry);
    else
        unsetenv(VARIABLE);
}
