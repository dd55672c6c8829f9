#include "agent/control/owners.h"

#include <stdatomic.h>

#include "agent/runtime/settings.h"
#include "base/clock.h"
#include "base/scope.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t deadline;
static unsigned requests;
static atomic_bool in_use;
static atomic_bool has_clients;

const char *owner_name(owner_id owner)
{
    if (owner == OWNER_PROCESS)
        return "process";
    return owner == OWNER_LEASE ? "lease" : "connection";
}

void lease_renew(int64_t duration)
{
    int64_t until = clock_now() + MAXIMUM(duration, settings.lease);
    LOCKED(&lock);
    deadline = MAXIMUM(deadline, until);
}

void lease_begin_request(void)
{
    LOCKED(&lock);
    requests++;
}

void lease_end_request(int64_t duration)
{
    lease_renew(duration);
    LOCKED(&lock);
    requests--;
}

int64_t lease_deadline(void)
{
    LOCKED(&lock);
    return requests ? NEVER : deadline;
}

void lease_set_in_use(bool used)
{
    in_use = used;
}

bool lease_is_in_use(void)
{
    return in_use;
}

void clients_set_present(bool present)
{
    has_clients = present;
}

bool clients_are_present(void)
{
    return has_clients;
}
