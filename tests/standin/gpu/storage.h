/* Registers and memory as a debugger sees them. Unless it is recorded, preset or written, register
 * n of thread t holds n << 16 | t, uniform register n holds n, and all else is zero. */
#pragma once

#include "tests/standin/gpu/grid.h"

void storage_read(const struct warp *warp, uint32_t lane, enum standin_space space,
                  uint64_t address, void *bytes, size_t size);
void storage_write(const struct warp *warp, uint32_t lane, enum standin_space space,
                   uint64_t address, const void *bytes, size_t size);

/* Allocations, code, variables and constant banks. False outside them. */
bool storage_read_global(uint64_t address, void *bytes, size_t size);
bool storage_write_global(uint64_t address, const void *bytes, size_t size);

/* Where constant bank 0, which holds the arguments, shows in global memory. */
uint64_t storage_bank_address(const struct grid *grid);
uint32_t storage_bank_size(const struct grid *grid);
