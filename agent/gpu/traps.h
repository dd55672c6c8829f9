/* The driver's breakpoints, counted, since several of ours can share an address. One that is left
 * at a detach kills the kernel that reaches it. The debugger thread only. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

struct trap {
    uint32_t device;
    uint64_t address;
    unsigned users;      /* 0: given up, but warps may still stand at it */
    int64_t retry_until; /* non-zero while the driver refuses to remove it */
};

typedef VECTOR(struct trap) trap_list;

bool trap_set(trap_list *traps, uint32_t device, uint64_t address, struct error *error);
void trap_unset(trap_list *traps, uint32_t device, uint64_t address);
bool trap_is_set(trap_list *traps, uint32_t device, uint64_t address);

/* Also true for one that was unset since the last resume: a warp may still show that it hit it. */
bool trap_was_set(trap_list *traps, uint32_t device, uint64_t address);
bool traps_exist(trap_list *traps);
void traps_forget_unset(trap_list *traps, bool detached);

/* Tries again, for a few seconds, those that the driver refused to unset. Returns whether any is
 * left, so that detaching should wait. */
bool traps_retry_removal(trap_list *traps);
