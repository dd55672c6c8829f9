#include "agent/runtime/wakeup.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "agent/runtime/descriptor.h"
#include "base/clock.h"

#define BLIND_INTERVAL                                                         \
    (20 * MILLISECOND) /* between looks, while there is no descriptor to spare \
                        */

enum {
    WAKEUP_LIMIT = 16,
    DRAIN_SIZE = 256,
};

static struct wakeup {
    atomic_uint sent;
    struct descriptor receiver; /* these two for wakeup_poll only */
    struct descriptor sender;
} wakeups[WAKEUP_LIMIT];

static atomic_int created;

bool wakeup_create(int *wakeup, struct error *error)
{
    int number = created++;
    if (number >= WAKEUP_LIMIT)
        return fail(error, ERROR_LIMIT, "the agent has %d wakeups already", WAKEUP_LIMIT);
    *wakeup = number;
    return true;
}

void wakeup_send(int wakeup)
{
    if (wakeup < 0 || atomic_exchange(&wakeups[wakeup].sent, 1))
        return;
    int saved = errno;
    int sender = descriptor_number(&wakeups[wakeup].sender);
    if (sender >= 0)
        send(sender, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    syscall(SYS_futex, &wakeups[wakeup].sent, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    errno = saved;
}

void wakeup_wait(int wakeup, int64_t deadline)
{
    atomic_uint *sent = &wakeups[wakeup].sent;
    struct timespec until = clock_timespec(deadline);
    while (!atomic_exchange(sent, 0) && clock_now() < deadline)
        syscall(SYS_futex, sent, FUTEX_WAIT_BITSET_PRIVATE, 0, deadline == NEVER ? NULL : &until,
                NULL, FUTEX_BITSET_MATCH_ANY);
}

static void close_sockets(struct wakeup *wakeup)
{
    descriptor_close(&wakeup->sender);
    descriptor_close(&wakeup->receiver);
}

/* Makes the pair when it is not whole. */
static int receiver_of(struct wakeup *wakeup)
{
    int receiver = descriptor_number(&wakeup->receiver);
    if (receiver >= 0 && descriptor_number(&wakeup->sender) >= 0)
        return receiver;
    close_sockets(wakeup);
    SPARING_STANDARD_DESCRIPTORS;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        descriptor_keep(&wakeup->receiver, descriptor_lift(ends[0]));
        descriptor_keep(&wakeup->sender, descriptor_lift(ends[1]));
    }
    return descriptor_number(&wakeup->receiver);
}

void wakeup_poll(int wakeup, struct pollfd *watches, size_t count, int64_t deadline)
{
    struct wakeup *self = &wakeups[wakeup];
    watches[0] = (struct pollfd){.fd = receiver_of(self), .events = POLLIN};
    if (watches[0].fd < 0)
        deadline = MINIMUM(deadline, clock_now() + BLIND_INTERVAL);
    if (poll(watches, count, self->sent ? 0 : clock_poll_timeout(deadline)) < 0)
        clock_sleep(BLIND_INTERVAL);
    char bytes[DRAIN_SIZE];
    if (watches[0].revents)
        recv(descriptor_number(&self->receiver), bytes, sizeof bytes, MSG_DONTWAIT);
    (void)atomic_exchange(&self->sent, 0);
}

void wakeup_disown(void)
{
    for (size_t i = 0; i < WAKEUP_LIMIT; i++)
        close_sockets(&wakeups[i]);
}
