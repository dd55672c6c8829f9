#include "agent/stacks/task.h"

#include <dirent.h>
#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "agent/runtime/descriptor.h"
#include "agent/runtime/process.h"
#include "base/clock.h"
#include "base/scope.h"

enum {
    FUTEX_OPERATION = 1,
    FUTEX_VALUE = 2,
    FUTEX_TIMEOUT = 3,
    SELECT_TIMEOUT = 4,
};

void task_list(task_ids *ids)
{
    SPARING_STANDARD_DESCRIPTORS;
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint32_t id = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (id)
            (void)vector_append(ids, id);
    }
    closedir(folder);
}

static char *read_file(uint32_t id, const char *name)
{
    char path[sizeof "/proc/self/task/4294967295/syscall"];
    (void)snprintf(path, sizeof path, "/proc/self/task/%u/%s", id, name);
    return process_read_text(path);
}

static bool exists(uint32_t id)
{
    return syscall(SYS_tgkill, getpid(), id, 0) == 0 || errno != ESRCH;
}

struct task task_read(uint32_t id)
{
    SCOPED_FREE char *text = read_file(id, "syscall");
    if (!text)
        return (struct task){.state = exists(id) ? TASK_UNKNOWN : TASK_GONE};
    char *rest = NULL;
    struct task task = {.state = TASK_IN_CALL, .call = strtol(text, &rest, 10)};
    /* It reads "running", or -1 for a thread that waits outside any call, as for a page. */
    if (rest == text || task.call < 0)
        return (struct task){.state = TASK_RUNNING};
    for (size_t i = 0; i < TASK_ARGUMENTS; i++)
        task.arguments[i] = strtoull(rest, &rest, 16);
    task.stack_pointer = strtoull(rest, &rest, 16);
    task.pc = strtoull(rest, &rest, 16);
    return task;
}

char *task_name(uint32_t id)
{
    return read_file(id, "comm");
}

bool task_is_the_agents(uint32_t id)
{
    static const char prefix[] = "warpspy-";
    SCOPED_FREE char *name = task_name(id);
    return name && strncmp(name, prefix, strlen(prefix)) == 0;
}

uint64_t task_times_blocked(uint32_t id)
{
    static const char key[] = "\nvoluntary_ctxt_switches:";
    SCOPED_FREE char *text = read_file(id, "status");
    const char *line = text ? strstr(text, key) : NULL;
    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

static bool waits_on_futex(const struct task *task)
{
    int operation = (int)task->arguments[FUTEX_OPERATION] & FUTEX_CMD_MASK;
    return task->state == TASK_IN_CALL && task->call == SYS_futex &&
           (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

/* Another process can end a wait on a shared futex. pthread_join has one too, but its word holds
 * the id of the thread that it waits for. */
bool task_is_parked(const struct task *task)
{
    if (!waits_on_futex(task) || task->arguments[FUTEX_TIMEOUT])
        return false;
    int32_t value = (int32_t)task->arguments[FUTEX_VALUE];
    return task->arguments[FUTEX_OPERATION] & FUTEX_PRIVATE_FLAG ||
           (value > 0 && exists((uint32_t)value));
}

/* The thread may have moved on, and the place have been unmapped since. */
static int64_t read_time(uint64_t address, bool absolute, clockid_t clock)
{
    struct timespec time;
    if (!address || !process_read_memory(address, &time, sizeof time) || time.tv_sec < 0 ||
        time.tv_sec >= NEVER / SECOND - 1 || (uint64_t)time.tv_nsec >= SECOND)
        return NEVER;
    return clock_nanoseconds(time) - (absolute ? clock_read(clock) : 0);
}

static bool sleeps(const struct task *task)
{
    return task->state == TASK_IN_CALL &&
           (task->call == SYS_nanosleep || task->call == SYS_clock_nanosleep ||
            (task->call == SYS_pselect6 && (int)task->arguments[0] == 0));
}

int64_t task_time_to_wake(const struct task *task)
{
    const uint64_t *a = task->arguments;
    if (waits_on_futex(task))
        return read_time(a[FUTEX_TIMEOUT], ((int)a[FUTEX_OPERATION] & FUTEX_CMD_MASK) != FUTEX_WAIT,
                         a[FUTEX_OPERATION] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME
                                                                   : CLOCK_MONOTONIC);
    if (!sleeps(task))
        return NEVER;
    if (task->call == SYS_clock_nanosleep)
        return read_time(a[2], a[1] & TIMER_ABSTIME, (clockid_t)a[0]);
    return read_time(a[task->call == SYS_nanosleep ? 0 : SELECT_TIMEOUT], false, CLOCK_MONOTONIC);
}

const char *task_activity(const struct task *task)
{
    if (task->state == TASK_RUNNING)
        return "is running";
    if (task->state != TASK_IN_CALL)
        return "is in a state that cannot be read";
    if (sleeps(task))
        return "sleeps";
    if (!waits_on_futex(task))
        return "waits in a system call";
    if (task->arguments[FUTEX_TIMEOUT])
        return "waits outside CUDA, with a timeout";
    return task_is_parked(task) ? "waits for another thread" : "may be waiting for another process";
}
