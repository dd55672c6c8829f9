/* Tries the driver in a child that `warpspy run` starts like any job, so that the answer is the
 * agent's own, and a driver that hangs or crashes takes only the child. The main thread only. */
#pragma once

#include "base/json.h"

/* The caller owns the result. Its members come in this order, and end at the first failure:
 *   started            the child ran
 *   driver             the path of libcuda.so.1; else `driver_error`
 *   cuda_version       1000 * major + 10 * minor
 *   init, init_name    what cuInit returned
 *   devices            how many
 *   debugger_library   the path of libcudadebugger.so.1; else `debugger_library_error`
 *   status             the agent's; else `agent_error`
 * `problem` says how the child ended, if not well, and `said` is the first line that it printed. */
json_object *probe_run(int64_t deadline, struct error *error);

/* In the child, does its work and returns true. */
bool probe_serve(int64_t deadline);
