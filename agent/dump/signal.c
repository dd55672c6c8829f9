#include "agent/dump/signal.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "agent/runtime/log.h"
#include "agent/runtime/process.h"
#include "agent/runtime/settings.h"
#include "agent/runtime/worker.h"

static int listener = -1;
static atomic_bool signalled;

static void on_signal(int number)
{
    (void)number;
    /* A forked child keeps the handler, and shares the wakeup. */
    if ((uint32_t)getpid() != process.pid)
        return;
    signalled = true;
    wakeup_send(listener);
}

void signal_listen(int wakeup)
{
    if (!settings.signal)
        return;
    listener = wakeup;
    struct sigaction action;
    if (sigaction(settings.signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        sigaction(settings.signal,
                  &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    else
        log_message("ignoring WARPSPY_SIGNAL: the program handles or ignores signal %d itself",
                    settings.signal);
}

bool signal_take(void)
{
    return atomic_exchange(&signalled, false);
}
