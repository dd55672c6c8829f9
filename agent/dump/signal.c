/* Ignoring the signal would spare the program's sleeps an EINTR. But that is inherited across exec,
 * and a shell cannot trap a signal that was ignored when it started. */
#include "agent/dump/signal.h"

#include <stdatomic.h>
#include <unistd.h>

#include "agent/runtime/log.h"
#include "agent/runtime/settings.h"
#include "agent/runtime/wakeup.h"
#include "agent/runtime/worker.h"

static int guarded;
static bool was_handled; /* by the program */
static atomic_int listener = -1;
static atomic_bool signalled;

/* A handler that is to end the program restores the default action, and sends the signal again. */
static bool is_sent_again(const siginfo_t *origin)
{
    return __atomic_load_n(&was_handled, __ATOMIC_RELAXED) &&
           (origin->si_code == SI_USER || origin->si_code == SI_TKILL) &&
           origin->si_pid == getpid();
}

static void on_signal(int number, siginfo_t *origin, void *context)
{
    (void)context;
    if (is_sent_again(origin)) {
        __atomic_store_n(&guarded, 0, __ATOMIC_RELAXED);
        (void)signal(number, SIG_DFL);
        (void)raise(number);
        return;
    }
    if (listener < 0 || number != settings.signal)
        return;
    signalled = true;
    wakeup_send(listener);
}

static const struct sigaction own_action = {.sa_sigaction = on_signal,
                                            .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};

static bool take_over(int number)
{
    struct sigaction action;
    __atomic_store_n(&guarded, number, __ATOMIC_RELAXED);
    return sigaction(number, NULL, &action) == 0 && signal_conceal(action.sa_handler) == SIG_DFL &&
           sigaction(number, &own_action, NULL) == 0;
}

void signal_guard(int number)
{
    /* These two are harmless as they are, and a handler would interrupt calls. */
    if (number && number != SIGURG && number != SIGWINCH)
        take_over(number);
}

void signal_listen(int wakeup)
{
    if (!settings.signal)
        return;
    listener = wakeup;
    if (!take_over(settings.signal))
        log_message("ignoring WARPSPY_SIGNAL: the program handles or ignores signal %d itself",
                    settings.signal);
}

bool signal_take(void)
{
    return atomic_exchange(&signalled, false);
}

UNINSTRUMENTED const struct sigaction *signal_substitute(int number, sighandler_t handler)
{
    if (!number || number != __atomic_load_n(&guarded, __ATOMIC_RELAXED))
        return NULL;
    if (signal_conceal(handler) == SIG_DFL)
        return &own_action;
    if (handler != SIG_IGN)
        __atomic_store_n(&was_handled, true, __ATOMIC_RELAXED);
    return NULL;
}

UNINSTRUMENTED sighandler_t signal_conceal(sighandler_t installed)
{
    return installed == own_action.sa_handler ? SIG_DFL : installed;
}
