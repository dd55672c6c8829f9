/* All of this may run in a signal handler, or in a child of vfork. */
#include "agent/hooks/endings.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/dump/record_files.h"
#include "agent/hooks/interpose.h"

#define FUNCTIONS(ROW) \
    ROW(_exit)         \
    ROW(quick_exit) ROW(abort) ROW(execv) ROW(execve) ROW(execvp) ROW(execvpe) ROW(fexecve)

FUNCTIONS(DECLARE)
DECLARE_HOOK(_Exit)
DECLARE_HOOK(execl)
DECLARE_HOOK(execle)
DECLARE_HOOK(execlp)

static void note_exit(int status, void *unused)
{
    (void)unused;
    record_files_note_end(SNAPSHOT_END_EXIT, status);
}

void ending_hooks_prepare(void)
{
    FUNCTIONS(FIND)
    /* Registered this early, it runs after every destructor, any of which may hang or crash. */
    on_exit(note_exit, NULL);
}

void hook__exit(int status)
{
    note_exit(status, NULL);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

void hook__Exit(int status)
{
    hook__exit(status);
}

void hook_quick_exit(int status)
{
    note_exit(status, NULL);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

void hook_abort(void)
{
    record_files_note_end(SNAPSHOT_END_ABORT, 0);
    NEXT(abort)();
    __builtin_unreachable();
}

static bool is_program(const char *path)
{
    struct stat about;
    return access(path, X_OK) == 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

static bool is_on_path(const char *name)
{
    const char *folders = getenv("PATH");
    for (const char *rest = folders ? folders : "/bin:/usr/bin";; rest++) {
        char path[PATH_MAX];
        size_t length = strcspn(rest, ":");
        if (length + strlen(name) + 2 <= sizeof path) {
            char *end = mempcpy(path, rest, length);
            memcpy(stpcpy(end, length ? "/" : ""), name, strlen(name) + 1);
            if (is_program(path))
                return true;
        }
        rest += length;
        if (!*rest)
            return false;
    }
}

/* A file that has been removed cannot be put back, so an exec that is bound to fail, as most are in
 * a search of PATH, leaves it. */
static void before_exec(const char *name, bool searches)
{
    if (record_files_are_ours() && name &&
        (searches && !strchr(name, '/') ? is_on_path(name) : is_program(name)))
        note_exit(0, NULL);
}

int hook_execv(const char *path, char *const words[])
{
    before_exec(path, false);
    return NEXT(execv)(path, words);
}

int hook_execve(const char *path, char *const words[], char *const variables[])
{
    before_exec(path, false);
    return NEXT(execve)(path, words, variables);
}

int hook_execvp(const char *name, char *const words[])
{
    before_exec(name, true);
    return NEXT(execvp)(name, words);
}

int hook_execvpe(const char *name, char *const words[], char *const variables[])
{
    before_exec(name, true);
    return NEXT(execvpe)(name, words, variables);
}

int hook_fexecve(int program, char *const words[], char *const variables[])
{
    note_exit(0, NULL);
    return NEXT(fexecve)(program, words, variables);
}

/* The C library's own execl does not call its execve by name. */
static int exec_list(__typeof__(execve) exec, const char *name, const char *first, va_list rest,
                     bool has_variables)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    union {
        const char *given;
        char *passed;
    } opening = {first};
    char **words = __builtin_alloca(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = i ? va_arg(rest, char *) : opening.passed;
    return exec(name, words, has_variables ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(form, exec, has_variables)                       \
    int hook_##form(const char *name, const char *first, ...)             \
    {                                                                     \
        va_list rest;                                                     \
        va_start(rest, first);                                            \
        int result = exec_list((exec), name, first, rest, has_variables); \
        va_end(rest);                                                     \
        return result;                                                    \
    }

DEFINE_LIST_FORM(execl, hook_execve, false)
DEFINE_LIST_FORM(execle, hook_execve, true)
DEFINE_LIST_FORM(execlp, hook_execvpe, false)
