#include "agent/queue/scale.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/runtime/settings.h"
#include "base/scope.h"

#define VARIABLE "CUDA_SCALE_LAUNCH_QUEUES"

enum {
    FEWEST_ENTRIES = 256,
    LARGEST = 4, /* of the scales */
};

/* The scales that the driver knows, each twice the one before. It has no name for its default. */
static const struct scale {
    const char *name;
    char *setting; /* as an entry of the environment */
} scales[] = {
    {"0.25x", VARIABLE "=0.25x"}, {"0.5x", VARIABLE "=0.5x"}, {"", NULL},
    {"2x", VARIABLE "=2x"},       {"4x", VARIABLE "=4x"},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned callers;
static bool decided;
static char **substitute; /* the environment that the driver gets */
static char *users_entry;
static _Atomic uint32_t bare_entries = FEWEST_ENTRIES << LARGEST;
static _Atomic uint32_t entries = FEWEST_ENTRIES << LARGEST;
static const char *_Atomic obstacle;

uint32_t scale_bare_entries(void)
{
    return bare_entries;
}

uint32_t scale_entries(void)
{
    return entries;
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
    substitute[kept] = entry;
    environ = substitute;
    return true;
}

static void decide(void)
{
    const char *name = getenv(VARIABLE);
    name = name && strcmp(name, "1x") != 0 ? name : "";
    unsigned scale = 0;
    while (scale < LARGEST && strcmp(scales[scale].name, name) != 0)
        scale++;
    entries = bare_entries = FEWEST_ENTRIES << scale;
    /* With a write after it, each launch takes two entries. */
    unsigned wanted = MINIMUM(scale + 1 + settings.locate_faults, LARGEST);
    if (scale == LARGEST)
        obstacle = VARIABLE " leaves no room to add";
    else if (access("/etc/nv_tegra_release", F_OK) == 0 || access("/dev/nvmap", F_OK) == 0)
        obstacle = "a larger launch queue can hang a Jetson";
    else if ((settings.pacing || settings.watchdog || settings.locate_faults) &&
             set_variable(scales[wanted].setting))
        entries = FEWEST_ENTRIES << wanted;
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
