/* Commands for threads, processes and signals. */
#include <dlfcn.h>
#include <err.h>
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/scope.h"
#include "tests/standin/target/script.h"

enum {
    THREAD_LIMIT = 64,
    WORD_LIMIT = 32,
    LINE_SIZE = 1024,
};

struct worker {
    pthread_t thread;
    char line[LINE_SIZE];
    char *words[WORD_LIMIT + 1];
    int status;
};

static struct worker workers[THREAD_LIMIT];
static size_t worker_count;
static volatile sig_atomic_t signals_handled;

/* Runs commands that the word "+" separates. A `repeat` takes all that follow it. */
static int run_sequence(char **words)
{
    while (*words) {
        if (strcmp(*words, "repeat") == 0)
            return script_run(&(struct request){.words = words});
        char *command[WORD_LIMIT + 1] = {0};
        for (size_t count = 0; *words && strcmp(*words++, "+") != 0; count++)
            command[count] = words[-1];
        int status = script_run(&(struct request){.words = command});
        if (status)
            return status;
    }
    return 0;
}

static int repeat(struct request *request)
{
    int status = 0;
    for (uint64_t left = strtoull(script_word(request, 1), NULL, 0); !status && left > 0; left--)
        status = run_sequence(request->words + 2);
    return status;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "worker");
    worker->status = CU(cuCtxSetCurrent, WORD(scene.context)) ?: run_sequence(worker->words);
    return NULL;
}

static int spawn(struct request *request)
{
    if (worker_count == THREAD_LIMIT)
        errx(EXIT_FAILURE, "too many threads");
    struct worker *worker = &workers[worker_count++];
    *worker = (struct worker){0};
    char *next = worker->line;
    for (size_t index = 1; request->words[index]; index++) {
        worker->words[index - 1] = next;
        next =
            memccpy(next, request->words[index], '\0', (size_t)(worker->line + LINE_SIZE - next));
        if (!next)
            errx(EXIT_FAILURE, "the command is too long");
    }
    return pthread_create(&worker->thread, NULL, work, worker);
}

static int join(struct request *request)
{
    (void)request;
    int status = 0;
    while (worker_count > 0) {
        struct worker *worker = &workers[--worker_count];
        pthread_join(worker->thread, NULL);
        status = status ?: worker->status;
    }
    return status;
}

static int fork_child(struct request *request)
{
    pid_t child = fork();
    if (child == 0)
        exit(run_sequence(request->words + 1) ? EXIT_FAILURE : EXIT_SUCCESS);
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static int execute(struct request *request)
{
    execvp(script_word(request, 1), request->words + 1);
    err(EXIT_FAILURE, "%s", request->words[1]);
}

static int leave(struct request *request)
{
    int status = (int)strtol(script_word(request, 1), NULL, 0);
    if (script_option(request, "now"))
        _exit(status);
    if (script_option(request, "abort"))
        abort();
    exit(status);
}

static void note_signal(int number)
{
    signals_handled += number > 0;
}

static int handle(struct request *request)
{
    /* Calling exit() there is not safe, and many programs do. */
    struct sigaction action = {.sa_handler = script_option(request, "exit") ? exit : note_signal,
                               .sa_flags = SA_RESTART};
    request->answer = (uint64_t)signals_handled;
    return sigaction((int)strtol(script_word(request, 1), NULL, 0), &action, NULL);
}

/* Answers what the action was: 0 for the default, 1 for ignoring, 2 for a handler. */
static int change_action(struct request *request)
{
    int number = (int)strtol(script_word(request, 1), NULL, 0);
    struct sigaction action = {.sa_handler = script_option(request, "ignore") ? SIG_IGN : SIG_DFL};
    struct sigaction old;
    if (script_option(request, "simple"))
        old.sa_handler = signal(number, action.sa_handler);
    else if (sigaction(number, request->words[2] ? &action : NULL, &old) != 0)
        return -1;
    request->answer = old.sa_handler == SIG_DFL ? 0 : 2 - (old.sa_handler == SIG_IGN);
    return 0;
}

/* Answers whether the address lies in the file that the request names. */
static int locate(struct request *request, void *address)
{
    Dl_info place;
    if (!address || !dladdr(address, &place))
        return STATUS_NOT_FOUND;
    request->answer = strstr(place.dli_fname, script_word(request, 2)) != NULL;
    return 0;
}

/* RTLD_NEXT is relative to this program. */
static int find_next(struct request *request)
{
    return locate(request, dlsym(RTLD_NEXT, script_word(request, 1)));
}

static int find_in_driver(struct request *request)
{
    return locate(request, driver_symbol(script_word(request, 1)));
}

static int trap_floats(struct request *request)
{
    (void)request;
    return feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) < 0;
}

const struct verb process_verbs[] = {
    {"repeat", repeat},   {"thread", spawn},         {"join", join},
    {"fork", fork_child}, {"exec", execute},         {"exit", leave},
    {"handle", handle},   {"action", change_action}, {"trap-floats", trap_floats},
    {"next", find_next},  {"found", find_in_driver}, {0},
};
