/* The turn is a name in the abstract namespace of Unix sockets. Nothing listens there; the name is
 * only held, and the kernel frees it with its holder. */
#include "agent/gpu/turn.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/runtime/descriptor.h"
#include "base/clock.h"

#define DRIVER_PATIENCE (5 * SECOND)
#define TURN_PATIENCE (2 * SECOND)
#define BACKOFF (30 * SECOND) /* without waiting, after a holder has not let go */

static struct descriptor turn;
static int64_t impatient_until;
static bool timed_out;

void turn_await(uint32_t domain, uint32_t bus, uint32_t device)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    (void)snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "warpspy-gpu-%02" PRIx64 ":%02x",
                   (uint64_t)domain << 8 | bus, device);
    descriptor_keep(&turn, DESCRIPTOR_OPEN(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)));
    int64_t began = clock_now();
    while (bind(descriptor_number(&turn), (const struct sockaddr *)&name, sizeof name) != 0 &&
           errno == EADDRINUSE && began >= impatient_until) {
        if (clock_now() - began > TURN_PATIENCE)
            impatient_until = clock_now() + BACKOFF;
        clock_sleep(MILLISECOND);
    }
}

void turn_disown(void)
{
    descriptor_close(&turn);
}

void turn_end(const int64_t *began)
{
    int64_t overtime = clock_now() - *began - DRIVER_PATIENCE;
    timed_out = overtime >= 0 && overtime < SECOND;
    turn_disown();
}

bool turn_timed_out(void)
{
    return timed_out;
}
