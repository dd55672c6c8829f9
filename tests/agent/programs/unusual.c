/* Rare habits that work without the agent. The argument picks one, and 0 is its exit status. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/agent/programs/driver.h"

static void *kernel;
static atomic_bool is_cancelled;

static void start(void)
{
    void *module;
    MUST(cuInit(0));
    enter_context();
    MUST(cuModuleLoadData(&module, ".entry quick() { ret; }"));
    MUST(cuModuleGetFunction(&kernel, module, "quick"));
}

static void launch(void)
{
    MUST(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void *do_all(void *unused)
{
    start();
    launch();
    MUST(cuCtxSynchronize());
    return unused;
}

/* The smallest that Python allows, less what its interpreter takes. */
static void use_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    size_t size = PTHREAD_STACK_MIN > 24576 ? (size_t)PTHREAD_STACK_MIN : 24576;
    MUST(pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, size));
    MUST(pthread_create(&thread, &attributes, do_all, NULL));
    MUST(pthread_join(thread, NULL));
}

static void shrink_default_stack(void)
{
    pthread_attr_t attributes;
    MUST(pthread_attr_init(&attributes) ||
         pthread_attr_setstacksize(&attributes, (size_t)PTHREAD_STACK_MIN));
    MUST(pthread_setattr_default_np(&attributes));
    MUST(setenv("WARPSPY_SIGNAL", "URG", 1));
    do_all(NULL);
    MUST(raise(SIGURG));
    sleep(1);
}

static void *launch_once_cancelled(void *unused)
{
    while (!is_cancelled)
        continue;
    enter_context();
    launch();
    pthread_testcancel();
    return unused;
}

static void cancel_thread(void)
{
    pthread_t thread;
    start();
    MUST(pthread_create(&thread, NULL, launch_once_cancelled, NULL));
    MUST(pthread_cancel(thread));
    is_cancelled = true;
    MUST(pthread_join(thread, NULL));
    launch();
    MUST(cuCtxSynchronize());
}

static glob_t sockets;
static _Atomic int64_t main_ended;

/* The socket goes while the agent leaves. Alone, the process would have ended by then. */
static void *synchronize_at_exit(void *unused)
{
    while (!sockets.gl_pathc || access(sockets.gl_pathv[0], F_OK) == 0)
        continue;
    if (cuCtxSynchronize() != 0 && clock_now() - main_ended < 100 * MILLISECOND)
        _exit(1);
    return unused;
}

static void exit_beside_thread(void)
{
    char pattern[PATH_MAX];
    pthread_t thread;
    start();
    (void)snprintf(pattern, sizeof pattern, "%s/%d-*.sock", getenv("WARPSPY_DIR") ?: "", getpid());
    MUST(glob(pattern, 0, NULL, &sockets) != 0 && *(getenv("LD_PRELOAD") ?: ""));
    MUST(pthread_create(&thread, NULL, synchronize_at_exit, NULL));
    usleep(10000);
    main_ended = clock_now();
}

/* localtime_r reads TZ only if nothing has settled the zone before. */
static void choose_time_zone(void)
{
    struct tm parts;
    start();
    MUST(setenv("TZ", "JST-9", 1));
    MUST(!localtime_r(&(time_t){0}, &parts) || parts.tm_hour != 9);
}

static void load_library(void)
{
    start();
    MUST(!dlopen(CONSTRUCTOR_PATH, RTLD_NOW));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {{"small-stack", use_small_stack}, {"small-default-stack", shrink_default_stack},
                  {"cancel", cancel_thread},        {"exit", exit_beside_thread},
                  {"time-zone", choose_time_zone},  {"constructor", load_library}};
    for (size_t i = 0; count == 2 && i < sizeof habits / sizeof *habits; i++) {
        if (strcmp(words[1], habits[i].name) == 0) {
            habits[i].run();
            return 0;
        }
    }
    errx(2, "no such habit");
}
