/* Grids whose warps are a recording's. Each time the GPU runs they move to its next sample, and a
 * stepped warp follows the probes that were recorded for it. */
#pragma once

#include "tests/standin/gpu/grid.h"

void replay_place(struct grid *grid);
void replay_next_sample(struct grid *grid);
void replay_step(struct warp *warp);

/* These serve any warp, recorded or not. */
uint64_t replay_lane_pc(const struct warp *warp, uint32_t lane);
/* Innermost first; gives the depth. */
uint32_t replay_callers(const struct warp *warp, uint32_t lane, uint64_t callers[CALL_DEPTH_LIMIT]);
const struct snapshot_kernel *replay_kernel(const struct grid *grid); /* or NULL */

/* False when the recording does not have the byte. */
bool replay_read_thread(const struct warp *warp, uint32_t lane, enum standin_space space,
                        uint64_t address, uint8_t *byte);
bool replay_read_global(const struct grid *grid, uint64_t address, void *bytes, size_t size);
bool replay_read_generic(const struct warp *warp, uint32_t lane, uint64_t address, void *bytes,
                         size_t size);
