/* Surrounds the driver's calls that stop, resume or step warps. When two processes make them on one
 * GPU at once, the driver can cut one off from its GPU for good: no breakpoint holds, and a call
 * that waits for a warp gives up after 5 s and reports success. The debugger thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Waits, for at most 2 s, until no other agent on this host makes such a call on the GPU with this
 * PCI address. */
void turn_await(uint32_t domain, uint32_t bus, uint32_t device);

/* After a call that was made at `*began`. Gives up the turn. */
void turn_end(const int64_t *began);

/* Whether the last one took as long as the driver waits, and no longer: that is the only sign. */
bool turn_timed_out(void);

/* In a forked child, which must not keep the turn. */
void turn_disown(void);
