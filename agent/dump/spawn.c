/* An ordinary child would send the job a SIGCHLD, and could be reaped by its wait(). A child made
 * without an exit signal does neither, until it calls exec. So a go-between of that kind starts the
 * program and waits for it. Both share our memory, as after vfork: copying a training job's page
 * tables takes seconds. They make raw system calls only. */
#include "agent/dump/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/scope.h"

#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread")))
#define NAP (10 * MILLISECOND)

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
    STACK_SIZE = 64 << 10,
    OUTPUT_LIMIT = 64 << 10,
    SIGNALLED = 128,
    NOT_STARTED = 127,
    DESCRIPTOR_SWEEP = 1 << 16,
};

/* The C library's own name for clone, which no sanitizer mistakes for a fork. */
int clone_plainly(int (*function)(void *), void *stack, int flags, void *argument,
                  ...) __asm__("__clone");

struct plan {
    char *const *arguments;
    char *const *variables;
    int64_t naps;
    int output;
    char *stack;
    int status;
};

UNINSTRUMENTED static int execute(void *argument)
{
    const struct plan *plan = argument;
    uint64_t no_signals = 0;
    syscall(SYS_setpgid, 0, 0);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, sizeof no_signals);
    syscall(SYS_execve, plan->arguments[0], plan->arguments, plan->variables);
    return NOT_STARTED;
}

UNINSTRUMENTED static void arrange_descriptors(int output)
{
    long copy = syscall(SYS_fcntl, output, F_DUPFD, STDERR_FILENO + 1);
    syscall(SYS_dup3, copy, STDOUT_FILENO, 0);
    syscall(SYS_dup3, copy, STDERR_FILENO, 0);
    syscall(SYS_close, STDIN_FILENO);
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) == 0)
        return;
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTOR_SWEEP; descriptor++)
        syscall(SYS_close, descriptor);
}

/* The job's handlers must not run in a child, and an ignored SIGCHLD would hide the status. */
UNINSTRUMENTED static void reset_signals(void)
{
    static const uint64_t default_action[4];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
}

UNINSTRUMENTED static int go_between(void *argument)
{
    static const struct timespec nap = {.tv_nsec = NAP};
    struct plan *plan = argument;
    /* It keeps the job's memory, and so its GPU, from being freed. */
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    reset_signals();
    arrange_descriptors(plan->output);
    int child =
        clone_plainly(execute, plan->stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
    if (child < 0)
        return 0;
    int status = 0;
    for (int64_t naps = 0; syscall(SYS_wait4, child, &status, WNOHANG, NULL) == 0; naps++) {
        if (naps >= plan->naps)
            syscall(SYS_kill, -child, SIGKILL);
        syscall(SYS_nanosleep, &nap, NULL);
    }
    plan->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    return 0;
}

int spawn_and_wait(char *const arguments[], char *const variables[], int64_t patience,
                   struct buffer *output)
{
    SCOPED_CLOSE int file = memfd_create("warpspy-output", MFD_CLOEXEC);
    SCOPED_FREE char *stacks = malloc((size_t)2 * STACK_SIZE);
    if (file < 0 || !stacks)
        return -1;
    struct plan plan = {arguments, variables, patience / NAP, file, stacks, -1};
    int child =
        clone_plainly(go_between, stacks + (size_t)2 * STACK_SIZE, CLONE_VM | CLONE_VFORK, &plan);
    if (child < 0)
        return -1;
    waitpid(child, NULL, __WALL);
    ssize_t size = pread(file, stacks, OUTPUT_LIMIT, 0);
    buffer_append(output, stacks, size > 0 ? (size_t)size : 0);
    return plan.status;
}
