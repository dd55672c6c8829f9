#include "agent/hooks/libc.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/dump/signal.h"
#include "agent/gate/gate.h"
#include "agent/hooks/interpose.h"
#include "agent/runtime/log.h"
#include "agent/runtime/worker.h"

#define FUNCTIONS(ROW) \
    ROW(dup2)          \
    ROW(dup3) ROW(freopen) ROW(freopen64) ROW(sigaction) ROW(signal) ROW(dl_iterate_phdr) ROW(exit)

FUNCTIONS(DECLARE)

extern const char own_header[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
void address_sanitizer(void) __asm__("__asan_init") __attribute__((weak, visibility("default")));

static pid_t own_pid; /* 0 until the agent is loaded */

static void note_pid(void)
{
    __atomic_store_n(&own_pid, getpid(), __ATOMIC_RELAXED);
}

void libc_hooks_prepare(void)
{
    FUNCTIONS(FIND)
    note_pid();
    pthread_atfork(NULL, NULL, note_pid);
    /* One that closes on exec was not inherited: another library has opened it since. */
    if (fcntl(STDERR_FILENO, F_GETFD) == 0)
        log_note_standard_error();
}

/* A child of vfork shares our memory but not our descriptors. */
static bool is_standard_error(int number)
{
    return number == STDERR_FILENO && getpid() == __atomic_load_n(&own_pid, __ATOMIC_RELAXED);
}

/* Only the call tells a redirection of standard error from a file that got its number by chance. */
static int note_redirection(int number)
{
    if (is_standard_error(number))
        log_note_standard_error();
    return number;
}

static void note_replacement(int from, int to)
{
    if (from != to && is_standard_error(to))
        log_note_replacement();
}

static FILE *note_reopening(FILE *stream)
{
    if (stream && stream == stderr)
        note_redirection(fileno(stream));
    return stream;
}

int hook_dup2(int from, int to)
{
    note_replacement(from, to);
    return note_redirection(NEXT(dup2)(from, to));
}

int hook_dup3(int from, int to, int flags)
{
    note_replacement(from, to);
    return note_redirection(NEXT(dup3)(from, to, flags));
}

FILE *hook_freopen(const char *path, const char *mode, FILE *stream)
{
    return note_reopening(NEXT(freopen)(path, mode, stream));
}

FILE *hook_freopen64(const char *path, const char *mode, FILE *stream)
{
    return note_reopening(NEXT(freopen64)(path, mode, stream));
}

UNINSTRUMENTED int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    const struct sigaction *own = action ? signal_substitute(number, action->sa_handler) : NULL;
    int result = NEXT(sigaction)(number, own ? own : action, old);
    if (result == 0 && old && signal_conceal(old->sa_handler) != old->sa_handler) {
        old->sa_handler = SIG_DFL;
        old->sa_flags = 0;
    }
    return result;
}

UNINSTRUMENTED sighandler_t hook_signal(int number, sighandler_t handler)
{
    const struct sigaction *own = signal_substitute(number, handler);
    if (!own)
        return signal_conceal(NEXT(signal)(number, handler));
    struct sigaction old;
    return NEXT(sigaction)(number, own, &old) == 0 ? signal_conceal(old.sa_handler) : SIG_ERR;
}

/* The debugger library registers exit handlers during an attach, and the API crashes once they have
 * run. */
void hook_exit(int status)
{
    if (gate_state() != GATE_STANDBY)
        gate_close();
    NEXT(exit)(status);
    __builtin_unreachable();
}

struct visitor {
    int (*visit)(struct dl_phdr_info *object, size_t size, void *data);
    void *data;
};

UNINSTRUMENTED static int visit_nameless(struct dl_phdr_info *object, size_t size, void *data)
{
    const struct visitor *visitor = data;
    if (object->dlpi_addr == (uintptr_t)own_header)
        object->dlpi_name = "";
    return visitor->visit(object, size, visitor->data);
}

/* AddressSanitizer's shared runtime ends the program unless it is the first library that has a
 * name, lest another replace malloc. So the agent has no name while that runtime starts. An option
 * turns the check off, but both ways to pass one belong to the program. */
UNINSTRUMENTED int hook_dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *),
                                        void *data)
{
    if (!address_sanitizer || __atomic_load_n(&own_pid, __ATOMIC_RELAXED))
        return NEXT(dl_iterate_phdr)(visit, data);
    return NEXT(dl_iterate_phdr)(visit_nameless, &(struct visitor){visit, data});
}
