#include "agent/stacks/task.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>

#include "agent/runtime/process.h"
#include "base/clock.h"
#include "base/prefix.h"
#include "base/scope.h"

enum {
    FUTEX_OPERATION = 1,
    FUTEX_VALUE = 2,
    FUTEX_TIMEOUT = 3,
    SELECT_TIMEOUT = 4,
};

void task_list(task_ids *ids)
{
    procfs_threads((uint32_t)getpid(), ids);
}

static bool exists(uint32_t id)
{
    return syscall(SYS_tgkill, getpid(), id, 0) == 0 || errno != ESRCH;
}

struct task task_read(uint32_t id)
{
    struct task task = procfs_task((uint32_t)getpid(), id);
    if (task.state == TASK_UNKNOWN && !exists(id))
        task.state = TASK_GONE;
    if (task.state == TASK_IN_CALL && task.call == PROCFS_PAGE_FAULT)
        return (struct task){.state = TASK_RUNNING};
    return task;
}

char *task_name(uint32_t id)
{
    char *name = process_read_text(procfs_path((uint32_t)getpid(), "task/%u/comm", id).text);
    procfs_hide_arguments((uint32_t)getpid(), name);
    return name;
}

bool task_is_the_agents(uint32_t id)
{
    SCOPED_FREE char *name = task_name(id);
    return starts_with(name, "warpspy-");
}

uint64_t task_times_blocked(uint32_t id)
{
    return procfs_sleeps((uint32_t)getpid(), id).count;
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
