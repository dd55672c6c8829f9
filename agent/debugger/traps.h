/* The driver's breakpoints, counted, since several of ours can share an address. One that is left
 * at a detach kills the kernel that reaches it. The debugger thread only. */
#pragma once

#include <stdint.h>

#include "base/error.h"

bool trap_set(uint32_t device, uint64_t address, struct error *error);
void trap_unset(uint32_t device, uint64_t address);
bool trap_is_set(uint32_t device, uint64_t address);
