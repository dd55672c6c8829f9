/* What exceptions and breakpoints do to a job, with and without a debugger. */
#pragma once

#include "tests/standin/gpu/grid.h"

/* The warp runs the instruction at which its launch faults. */
void fault_raise(struct warp *warp);

/* Some of the grid's warps are at breakpoints. */
void fault_breakpoint(struct grid *grid);

/* Ends a kernel that stopped at an exception. The program never hears of it. */
void fault_resume(struct grid *grid);
