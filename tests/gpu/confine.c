/* Runs a program as a locked-down container would: not as root, and with no way into another
 * process.
 *
 *   confine [--no-filter] PROGRAM ARGS...
 */
#include <errno.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif

enum {
    NOBODY = 65534,
    STATUS_CANNOT_RUN = 127,
};

#define DENY(call)                                     \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (call), 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

static bool leave_root(void)
{
    return geteuid() != 0 ||
           (setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static bool install_filter(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        DENY(SYS_ptrace),
        DENY(SYS_process_vm_readv),
        DENY(SYS_process_vm_writev),
        DENY(SYS_pidfd_getfd),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof rules[0], rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

int main(int argc, char **argv)
{
    bool filtered = argc < 2 || strcmp(argv[1], "--no-filter") != 0;
    char **command = argv + (filtered ? 1 : 2);
    if (*command == NULL) {
        fputs("Usage: confine [--no-filter] PROGRAM ARGS...\n", stderr);
        return STATUS_CANNOT_RUN;
    }
    if (!leave_root() || (filtered && !install_filter())) {
        perror("confine");
        return STATUS_CANNOT_RUN;
    }
    execvp(command[0], command);
    perror(command[0]);
    return STATUS_CANNOT_RUN;
}
