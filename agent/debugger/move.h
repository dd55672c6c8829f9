/* Surrounds the driver's calls that stop or move warps. When two processes step warps on one GPU at
 * once, the driver can leave one of them deaf to its GPU until the next attach: each such call then
 * takes 5 s, and no breakpoint holds. The debugger thread only. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/scope.h"

/* For a scope with such a call. */
#define MOVE __attribute__((unused)) SCOPED(move_end) const int64_t move_began_ = clock_now()

/* Before that, if the call steps warps: waits until no other agent on this host does so on the GPU
 * with this PCI address, for at most 2 s. */
void move_await_turn(uint32_t bus, uint32_t device);
void move_end(const int64_t *began);

/* How many have taken as long as the driver waits before it gives up. */
unsigned moves_timed_out(void);

/* In a forked child, which must not keep the turn. */
void move_disown(void);
