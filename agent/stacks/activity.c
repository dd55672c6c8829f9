#include "agent/stacks/activity.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "agent/stacks/files.h"
#include "agent/stacks/procfs.h"
#include "base/buffer.h"
#include "base/scope.h"

enum {
    MUTEX_CONTENDED = 2,
    MUTEX_TYPE_MASK = 3,
    MUTEX_KIND_LIMIT = 1024, /* the type, with glibc's flags */
    THREAD_ID_LIMIT = 1 << 22,
};

/* What a call's arguments name. */
enum operands {
    OPERANDS_NONE,
    OPERANDS_DESCRIPTOR,
    OPERANDS_CONNECT,
    OPERANDS_PATH,
    OPERANDS_PATH_AT,
    OPERANDS_POLL,
    OPERANDS_SELECT,
    OPERANDS_EPOLL,
    OPERANDS_PID,
    OPERANDS_WAITID,
    OPERANDS_FUTEX,
};

enum timeout {
    TIMEOUT_NONE,
    TIMEOUT_ALWAYS,
    TIMEOUT_MILLISECONDS, /* negative for none */
    TIMEOUT_POINTER,
};

#define CALL(name, activity, operands, ...)                                   \
    {                                                                         \
        SYS_##name, #name, SNAPSHOT_ACTIVITY_##activity, OPERANDS_##operands, \
        {                                                                     \
            __VA_ARGS__                                                       \
        }                                                                     \
    }

static const struct call {
    long number;
    const char *name;
    enum snapshot_activity activity;
    enum operands operands;
    struct {
        enum timeout form;
        unsigned argument;
    } timeout;
} calls[] = {
    CALL(futex, FUTEX, FUTEX, TIMEOUT_POINTER, 3),
    CALL(nanosleep, SLEEP, NONE, TIMEOUT_ALWAYS, 0),
    CALL(clock_nanosleep, SLEEP, NONE, TIMEOUT_ALWAYS, 0),
    CALL(rt_sigsuspend, SLEEP, NONE, 0),
    CALL(rt_sigtimedwait, SLEEP, NONE, TIMEOUT_POINTER, 2),
    CALL(read, READ, DESCRIPTOR, 0),
    CALL(readv, READ, DESCRIPTOR, 0),
    CALL(pread64, READ, DESCRIPTOR, 0),
    CALL(preadv, READ, DESCRIPTOR, 0),
    CALL(preadv2, READ, DESCRIPTOR, 0),
    CALL(recvfrom, READ, DESCRIPTOR, 0),
    CALL(recvmsg, READ, DESCRIPTOR, 0),
    CALL(recvmmsg, READ, DESCRIPTOR, 0),
    CALL(getdents64, READ, DESCRIPTOR, 0),
    CALL(write, WRITE, DESCRIPTOR, 0),
    CALL(writev, WRITE, DESCRIPTOR, 0),
    CALL(pwrite64, WRITE, DESCRIPTOR, 0),
    CALL(pwritev, WRITE, DESCRIPTOR, 0),
    CALL(pwritev2, WRITE, DESCRIPTOR, 0),
    CALL(sendto, WRITE, DESCRIPTOR, 0),
    CALL(sendmsg, WRITE, DESCRIPTOR, 0),
    CALL(sendmmsg, WRITE, DESCRIPTOR, 0),
    CALL(sendfile, WRITE, DESCRIPTOR, 0),
    CALL(fsync, WRITE, DESCRIPTOR, 0),
    CALL(fdatasync, WRITE, DESCRIPTOR, 0),
    CALL(ppoll, POLL, POLL, TIMEOUT_POINTER, 2),
    CALL(pselect6, POLL, SELECT, TIMEOUT_POINTER, 4),
    CALL(epoll_pwait, POLL, EPOLL, TIMEOUT_MILLISECONDS, 3),
    CALL(accept, ACCEPT, DESCRIPTOR, 0),
    CALL(accept4, ACCEPT, DESCRIPTOR, 0),
    CALL(connect, CONNECT, CONNECT, 0),
    CALL(openat, OPEN, PATH_AT, 0),
    CALL(newfstatat, OPEN, PATH_AT, 0),
    CALL(statx, OPEN, PATH_AT, 0),
    CALL(flock, FILE_LOCK, DESCRIPTOR, 0),
    CALL(fcntl, FILE_LOCK, DESCRIPTOR, 0), /* none of its other commands waits */
    CALL(wait4, CHILD, PID, 0),
    CALL(waitid, CHILD, WAITID, 0),
    CALL(ioctl, SYSTEM_CALL, DESCRIPTOR, 0),
    CALL(close, SYSTEM_CALL, DESCRIPTOR, 0),
    CALL(restart_syscall, SYSTEM_CALL, NONE, 0),
#ifdef __x86_64__
    CALL(pause, SLEEP, NONE, 0),
    CALL(poll, POLL, POLL, TIMEOUT_MILLISECONDS, 2),
    CALL(select, POLL, SELECT, TIMEOUT_POINTER, 4),
    CALL(epoll_wait, POLL, EPOLL, TIMEOUT_MILLISECONDS, 3),
    CALL(open, OPEN, PATH, 0),
    CALL(stat, OPEN, PATH, 0),
#endif
};

/* 0 unless the futex starts what looks in every member like a locked pthread_mutex_t. A robust or
 * priority-inheriting one has its owner in the futex as well. */
static uint32_t mutex_owner(const struct memory *memory, uint64_t futex, uint32_t expected)
{
    struct __pthread_mutex_s mutex;
    if (!memory_read(memory, futex, &mutex, sizeof mutex) || mutex.__owner <= 0 ||
        mutex.__owner >= THREAD_ID_LIMIT || mutex.__nusers == 0 ||
        mutex.__nusers >= THREAD_ID_LIMIT || (unsigned)mutex.__kind >= MUTEX_KIND_LIMIT)
        return 0;
    bool recursive = (mutex.__kind & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE;
    bool plain = expected == MUTEX_CONTENDED && mutex.__lock == MUTEX_CONTENDED &&
                 !mutex.__list.__next && recursive == (mutex.__count != 0);
    bool names_owner = (unsigned)mutex.__lock == (FUTEX_WAITERS | (unsigned)mutex.__owner);
    return plain || names_owner ? (uint32_t)mutex.__owner : 0;
}

static void describe_futex(const struct snapshot *snapshot, struct snapshot_thread *thread,
                           const uint64_t *arguments, const struct memory *memory)
{
    uint32_t expected = (uint32_t)arguments[2];
    thread->address = arguments[0];
    thread->shared = !(arguments[1] & FUTEX_PRIVATE_FLAG);
    thread->target = mutex_owner(memory, thread->address, expected);
    if (thread->target) {
        thread->activity = SNAPSHOT_ACTIVITY_MUTEX;
        return;
    }
    /* pthread_join waits for the kernel to clear the other thread's id, so its futex is shared. */
    const struct snapshot_thread *other =
        thread->shared ? snapshot_thread(snapshot, expected) : NULL;
    if (other && other != thread && other->process == thread->process) {
        thread->activity = SNAPSHOT_ACTIVITY_JOIN;
        thread->target = expected;
    }
}

static void describe_operands(const struct snapshot *snapshot, struct snapshot_thread *thread,
                              enum operands operands, const uint64_t *a,
                              const struct memory *memory)
{
    switch (operands) {
    case OPERANDS_NONE:
        break;
    case OPERANDS_DESCRIPTOR:
        files_add(thread, a[0]);
        break;
    case OPERANDS_CONNECT:
        files_add_connecting(thread, memory, a[0], a[1], a[2]);
        break;
    case OPERANDS_PATH:
    case OPERANDS_PATH_AT:
        files_add_opening(thread, memory, a[operands == OPERANDS_PATH_AT]);
        break;
    case OPERANDS_POLL:
        files_add_polled(thread, memory, a[0], a[1]);
        if ((uint32_t)a[1] == 0)
            thread->activity = SNAPSHOT_ACTIVITY_SLEEP;
        break;
    case OPERANDS_SELECT:
        for (size_t set = 1; set <= 3; set++)
            files_add_selected(thread, memory, a[set], a[0]);
        if ((uint32_t)a[0] == 0) /* time.sleep, before Python 3.11 */
            thread->activity = SNAPSHOT_ACTIVITY_SLEEP;
        break;
    case OPERANDS_EPOLL:
        files_add_epolled(thread, a[0]);
        break;
    case OPERANDS_PID:
        thread->target = (int)a[0] > 0 ? (uint32_t)a[0] : 0;
        break;
    case OPERANDS_WAITID:
        thread->target = (idtype_t)a[0] == P_PID ? (uint32_t)a[1] : 0;
        break;
    case OPERANDS_FUTEX:
        describe_futex(snapshot, thread, a, memory);
        break;
    }
}

static void describe_call(const struct snapshot *snapshot, struct snapshot_thread *thread,
                          const struct task *task, const struct memory *memory)
{
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++) {
        if (call->number != task->call)
            continue;
        uint64_t timeout = task->arguments[call->timeout.argument];
        thread->activity = call->activity;
        thread->system_call = strdup(call->name);
        thread->timed = call->timeout.form == TIMEOUT_ALWAYS ||
                        (call->timeout.form == TIMEOUT_POINTER && timeout) ||
                        (call->timeout.form == TIMEOUT_MILLISECONDS && (int)timeout >= 0);
        describe_operands(snapshot, thread, call->operands, task->arguments, memory);
        return;
    }
    struct buffer number = {0};
    buffer_printf(&number, "%ld", task->call);
    thread->activity = SNAPSHOT_ACTIVITY_SYSTEM_CALL;
    thread->system_call = number.data;
}

void activity_describe(const struct snapshot *snapshot, struct snapshot_thread *thread, char state,
                       const struct task *task, const struct memory *memory)
{
    thread->uninterruptible = state == 'D';
    if (state == 'Z' || state == 'X')
        thread->activity = SNAPSHOT_ACTIVITY_ENDED;
    else if (state == 'T' || state == 't')
        thread->activity = SNAPSHOT_ACTIVITY_STOPPED;
    else if (task->state == TASK_IN_CALL && task->call == PROCFS_PAGE_FAULT)
        thread->activity = SNAPSHOT_ACTIVITY_PAGE_FAULT;
    else if (task->state == TASK_IN_CALL)
        describe_call(snapshot, thread, task, memory);
    else if (task->state == TASK_RUNNING || state == 'R')
        thread->activity = SNAPSHOT_ACTIVITY_RUNNING;
}
