/* What /proc says about this process or another. No thread notices. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/vector.h"

enum task_state {
    TASK_UNKNOWN, /* it cannot be read, as in a process that is not dumpable */
    TASK_GONE,
    TASK_RUNNING,
    TASK_IN_CALL,
};

enum {
    TASK_ARGUMENTS = 6
};

struct task {
    enum task_state state;
    long call; /* the system call's number, with its arguments and where it was made */
    uint64_t arguments[TASK_ARGUMENTS];
    uint64_t stack_pointer;
    uint64_t pc;
};

typedef VECTOR(uint32_t) task_ids;

enum {
    PROCFS_NAME_SIZE = 16,
    PROCFS_PAGE_FAULT = -1, /* as a task's `call` */
};

struct procfs_path {
    char text[sizeof "/proc/4294967295/task/4294967295/fdinfo/4294967295"];
};

struct procfs_status {
    char name[PROCFS_NAME_SIZE];
    char state;           /* R, S, D, T, t, Z */
    uint64_t stack_start; /* of the main thread, below the arguments and the environment */
};

/* The path of a process's file, such as "fd/%u". */
struct procfs_path procfs_path(uint32_t pid, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* As much of its command line as the settings allow to be shown; from malloc, or NULL. */
char *procfs_command(uint32_t pid);

/* A process that gives itself a title names its threads after it, arguments and all. `name` may be
 * NULL. */
void procfs_hide_arguments(uint32_t pid, char *name);

void procfs_threads(uint32_t pid, task_ids *ids);

/* Appends the processes that a thread has started; false where the kernel does not list them. */
bool procfs_children(uint32_t pid, uint32_t thread, task_ids *ids);

/* False once the thread has gone. */
bool procfs_status(uint32_t pid, uint32_t thread, struct procfs_status *status);

struct task procfs_task(uint32_t pid, uint32_t thread);

struct procfs_sleeps {
    uint64_t count; /* how often it has blocked so far; 0 when that cannot be read */
    bool asleep;
};

struct procfs_sleeps procfs_sleeps(uint32_t pid, uint32_t thread);
