/* The driver's breakpoints, counted, since several of ours can share an address. One that is left
 * at a detach kills the kernel that reaches it. The debugger thread only. */
#pragma once

#include <stdint.h>

#include "base/error.h"

bool trap_set(uint32_t device, uint64_t address, struct error *error);
void trap_unset(uint32_t device, uint64_t address);
bool trap_is_set(uint32_t device, uint64_t address);

/* Also true for one that was unset since the last resume: a warp may still show that it hit it. */
bool trap_was_set(uint32_t device, uint64_t address);
bool traps_exist(void);
void traps_forget_unset(bool detached);

/* Tries again, for a few seconds, those that the driver refused to unset. Returns whether any is
 * left, so that detaching should wait. */
bool traps_retry_removal(void);
