#include "agent/gpu/traps.h"

#include "agent/gpu/api.h"
#include "base/clock.h"

#define REMOVAL_PATIENCE (10 * SECOND)

static struct trap *find(trap_list *traps, uint32_t device, uint64_t address)
{
    vector_each (trap, traps) {
        if (trap->device == device && trap->address == address)
            return trap;
    }
    return NULL;
}

bool trap_set(trap_list *traps, uint32_t device, uint64_t address, struct error *error)
{
    struct trap *trap = find(traps, device, address);
    if (!trap && !vector_append(traps, (struct trap){.device = device, .address = address}))
        return fail_memory(error);
    trap = trap ? trap : &traps->items[traps->count - 1];
    /* After a refused removal it may be there still, or have gone with its module. */
    if (!trap->users && !api_set_breakpoint(device, address, error) && !trap->retry_until)
        return false;
    trap->users++;
    trap->retry_until = 0;
    return true;
}

void trap_unset(trap_list *traps, uint32_t device, uint64_t address)
{
    struct trap *trap = find(traps, device, address);
    if (trap && trap->users && !--trap->users && !api_unset_breakpoint(device, address, NULL))
        trap->retry_until = clock_now() + REMOVAL_PATIENCE;
}

bool trap_is_set(trap_list *traps, uint32_t device, uint64_t address)
{
    const struct trap *trap = find(traps, device, address);
    return trap && trap->users;
}

bool trap_was_set(trap_list *traps, uint32_t device, uint64_t address)
{
    return find(traps, device, address);
}

bool traps_exist(trap_list *traps)
{
    return traps->count;
}

bool traps_retry_removal(trap_list *traps)
{
    bool any_left = false;
    vector_each (trap, traps) {
        if (trap->retry_until && (api_unset_breakpoint(trap->device, trap->address, NULL) ||
                                  clock_now() > trap->retry_until))
            trap->retry_until = 0;
        any_left |= trap->retry_until != 0;
    }
    return any_left;
}

void traps_forget_unset(trap_list *traps, bool detached)
{
    size_t kept = 0;
    vector_each (trap, traps) {
        if (!detached && (trap->users || trap->retry_until))
            traps->items[kept++] = *trap;
    }
    traps->count = kept;
}
