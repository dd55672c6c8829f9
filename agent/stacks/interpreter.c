#include "agent/stacks/interpreter.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/scope.h"

/* Python hands the lock over every 5 ms. */
#define LOCK_PATIENCE (500 * MILLISECOND)

enum stage {
    STAGE_NONE, /* there is no helper */
    STAGE_STARTING,
    STAGE_WAITING, /* perhaps for ever, and then for later holds too */
    STAGE_HOLDING,
    STAGE_ENDING,
};

/* From Python's stable ABI. */
static struct {
    int (*is_initialized)(void);
    const char *(*version)(void);
    int (*acquire)(void);
    void (*release)(int);
} python;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static enum stage stage;
static int64_t stage_began;
static pthread_t thread;
static bool wanted;

static void enter(enum stage next)
{
    LOCKED(&lock);
    stage = next;
    stage_began = clock_now();
    thread = pthread_self();
    pthread_cond_broadcast(&changed);
}

/* On the helper, since the loader's lock may be taken. */
static bool find_python(void)
{
    python.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    python.version = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    python.acquire = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
    python.release = dlsym(RTLD_DEFAULT, "PyGILState_Release");
    return python.is_initialized && python.version && python.acquire && python.release &&
           !strstr(python.version(), "free-threading") && python.is_initialized();
}

static void keep_while_wanted(void)
{
    LOCKED(&lock);
    while (wanted)
        pthread_cond_wait(&changed, &lock);
    stage = STAGE_ENDING;
}

static void help(void *unused)
{
    (void)unused;
    if (find_python()) {
        enter(STAGE_WAITING);
        int state = python.acquire();
        enter(STAGE_HOLDING);
        keep_while_wanted();
        python.release(state);
    }
    enter(STAGE_NONE);
}

bool interpreter_hold(pthread_t *helper)
{
    LOCKED(&lock);
    int64_t deadline = clock_now() + LOCK_PATIENCE;
    while (stage == STAGE_ENDING && condition_wait(&changed, &lock, deadline))
        continue;
    wanted = true;
    if (stage == STAGE_NONE && worker_start("warpspy-python", help, NULL, NULL))
        stage = STAGE_STARTING;
    while (stage == STAGE_STARTING && condition_wait(&changed, &lock, deadline))
        continue;
    while (stage == STAGE_WAITING && condition_wait(&changed, &lock, stage_began + LOCK_PATIENCE))
        continue;
    *helper = thread;
    return stage == STAGE_HOLDING || (stage == STAGE_WAITING && python.is_initialized());
}

void interpreter_release(void)
{
    LOCKED(&lock);
    wanted = false;
    pthread_cond_broadcast(&changed);
}
