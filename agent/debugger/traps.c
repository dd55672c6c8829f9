#include "agent/debugger/traps.h"

#include "agent/debugger/api.h"

struct trap {
    uint32_t device;
    uint64_t address;
    unsigned users;
};

static VECTOR(struct trap) traps;

static struct trap *find(uint32_t device, uint64_t address)
{
    vector_each (trap, &traps) {
        if (trap->device == device && trap->address == address)
            return trap;
    }
    return NULL;
}

bool trap_set(uint32_t device, uint64_t address, struct error *error)
{
    struct trap *trap = find(device, address);
    if (trap) {
        trap->users++;
        return true;
    }
    if (!vector_append(&traps, (struct trap){device, address, 1}))
        return fail_memory(error);
    if (api_set_breakpoint(device, address, error))
        return true;
    traps.count--;
    return false;
}

void trap_unset(uint32_t device, uint64_t address)
{
    struct trap *trap = find(device, address);
    if (!trap || --trap->users)
        return;
    vector_remove(&traps, trap);
    api_unset_breakpoint(device, address, NULL);
}

bool trap_is_set(uint32_t device, uint64_t address)
{
    return find(device, address);
}
