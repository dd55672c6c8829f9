/* An ordinary child would send the job a SIGCHLD, and could be reaped by its wait(). A child made
 * without an exit signal does neither, until it calls exec. So a go-between of that kind starts the
 * program and waits for it. Both share our memory, as after vfork: copying a training job's page
 * tables takes seconds. They make raw system calls only. The go-between opens what is needed in its
 * own descriptor table. */
#include "agent/dump/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "agent/runtime/worker.h"
#include "base/clock.h"
#include "base/scope.h"

#define NAP (10 * MILLISECOND)
#define DYING_TIME SECOND /* one that is stuck in the GPU's kernel driver outlives SIGKILL */

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
    STACK_SIZE = 64 << 10,
    OUTPUT_LIMIT = 64 << 10,
    SIGNALLED = 128,
    NOT_STARTED = 127,
    DESCRIPTOR_SWEEP = 1 << 16,
    DISCARD_SIZE = 4096,
};

/* The C library's own name for clone, which no sanitizer mistakes for a fork. */
int clone_plainly(int (*function)(void *), void *stack, int flags, void *argument,
                  ...) __asm__("__clone");

struct plan {
    char *const *arguments;
    char *const *variables;
    const struct buffer *input;
    size_t input_sent;
    int input_pipe; /* -1 once all is sent */
    char *output;
    size_t output_size;
    int output_source;
    int64_t deadline;
    pid_t job;
    char *stack;
    int status;
    volatile pid_t goes_on; /* the kernel clears it when the go-between ends */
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

UNINSTRUMENTED static void close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (int descriptor = first; descriptor < DESCRIPTOR_SWEEP; descriptor++)
        syscall(SYS_close, descriptor);
}

/* Returns our end of a new pipe, whose other end becomes standard input or output. */
UNINSTRUMENTED static int pipe_for(int standard)
{
    int ends[2];
    if (syscall(SYS_pipe2, ends, O_CLOEXEC) != 0)
        return -1;
    syscall(SYS_dup3, ends[standard], standard, 0);
    syscall(SYS_close, ends[standard]);
    syscall(SYS_fcntl, ends[!standard], F_SETFL, O_NONBLOCK);
    return ends[!standard];
}

/* Without input, the output goes to a file: a user's command may outlive us, and a pipe would then
 * kill it. */
UNINSTRUMENTED static bool arrange_descriptors(struct plan *plan)
{
    close_from(0);
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
    if (plan->input) {
        plan->input_pipe = pipe_for(STDIN_FILENO);
        plan->output_source = pipe_for(STDOUT_FILENO);
    } else {
        plan->output_source = (int)syscall(SYS_memfd_create, "warpspy-output", MFD_CLOEXEC);
        syscall(SYS_dup3, plan->output_source, STDOUT_FILENO, 0);
    }
    syscall(SYS_dup3, STDOUT_FILENO, STDERR_FILENO, 0);
    return plan->output_source >= 0;
}

UNINSTRUMENTED static void feed(struct plan *plan)
{
    if (plan->input_pipe < 0)
        return;
    long size = syscall(SYS_write, plan->input_pipe, plan->input->data + plan->input_sent,
                        plan->input->size - plan->input_sent);
    plan->input_sent += size > 0 ? (size_t)size : 0;
    if (plan->input_sent == plan->input->size) {
        syscall(SYS_close, plan->input_pipe);
        plan->input_pipe = -1;
    }
}

UNINSTRUMENTED static void collect(struct plan *plan)
{
    char discarded[DISCARD_SIZE];
    size_t room = OUTPUT_LIMIT - plan->output_size;
    /* read() has no use for the offset. */
    long size = syscall(plan->input ? SYS_read : SYS_pread64, plan->output_source,
                        room ? plan->output + plan->output_size : discarded,
                        room ? room : sizeof discarded, plan->output_size);
    plan->output_size += room && size > 0 ? (size_t)size : 0;
}

UNINSTRUMENTED static void nap(const struct plan *plan)
{
    struct timespec span = {.tv_nsec = NAP};
    struct pollfd pipes[] = {{.fd = plan->input_pipe, .events = POLLOUT},
                             {.fd = plan->input ? plan->output_source : -1, .events = POLLIN}};
    syscall(SYS_ppoll, pipes, COUNT_OF(pipes), &span, NULL, 0);
}

UNINSTRUMENTED static bool has_passed(int64_t time)
{
    struct timespec now = {0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec >= time;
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
    struct plan *plan = argument;
    /* It keeps the job's memory, and so its GPU, from being freed. */
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    reset_signals();
    if (!arrange_descriptors(plan))
        return 0;
    int child =
        clone_plainly(execute, plan->stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
    if (child < 0)
        return 0;
    int status = 0;
    while (syscall(SYS_wait4, child, &status, WNOHANG, NULL) == 0) {
        /* A job that has given up its privileges may not send that signal. */
        if (has_passed(plan->deadline + DYING_TIME) || syscall(SYS_getppid) != plan->job)
            return 0;
        if (has_passed(plan->deadline))
            syscall(SYS_kill, -child, SIGKILL);
        nap(plan);
        feed(plan);
        collect(plan);
    }
    collect(plan);
    plan->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    return 0;
}

int spawn_and_wait(char *const arguments[], char *const variables[], const struct buffer *input,
                   int64_t patience, struct buffer *output)
{
    SCOPED_FREE char *stacks = malloc((size_t)2 * STACK_SIZE);
    SCOPED_FREE char *written = malloc(OUTPUT_LIMIT);
    if (!stacks || !written)
        return -1;
    struct plan plan = {.arguments = arguments,
                        .variables = variables,
                        .input = input,
                        .input_pipe = -1,
                        .output = written,
                        .deadline = clock_now() + patience,
                        .job = getpid(),
                        .stack = stacks,
                        .status = -1,
                        .goes_on = true};
    /* A thread that waits under CLONE_VFORK takes no signal, and so holds up a stop or a setuid. */
    int child = clone_plainly(go_between, stacks + (size_t)2 * STACK_SIZE,
                              CLONE_VM | CLONE_CHILD_CLEARTID, &plan, NULL, NULL, &plan.goes_on);
    if (child < 0)
        return -1;
    do
        waitpid(child, NULL, __WALL);
    while (plan.goes_on);
    buffer_append(output, written, plan.output_size);
    return plan.status;
}
