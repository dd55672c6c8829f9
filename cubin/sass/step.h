/* What a debugger must know about an instruction before it steps over it. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum sass_step {
    SASS_STEP_PLAIN,
    SASS_STEP_BRANCH,
    SASS_STEP_CALL,
    SASS_STEP_RETURN,
    SASS_STEP_EXIT,
    SASS_STEP_BLOCK_BARRIER,   /* BAR.SYNC or BAR.RED: ends only when other warps arrive */
    SASS_STEP_CLUSTER_BARRIER, /* likewise for a cluster, a warp group or an earlier kernel; a
                                  waiting warp shows its own address */
    SASS_STEP_MBARRIER,        /* a test that ends by itself, in a loop that needs other warps */
    SASS_STEP_WARP_BARRIER,    /* WARPSYNC or BSYNC: needs the warp's other lanes */
    SASS_STEP_TRAP,
};

/* `code` is the instruction's 16 bytes; `architecture` is 90 for sm_90. */
enum sass_step sass_step_kind(uint32_t architecture, const void *code);

/* How many bytes before `offset` lies a block barrier at which a warp that shows there may be
 * waiting, or 0. A waiting warp shows one to six instructions past its barrier. */
uint64_t sass_barrier_distance(const void *bytes, size_t size, uint32_t architecture,
                               uint64_t offset);

/* Whether a warp at offset `from` of the code gets to offset `to`, an exit or a return by itself:
 * no path holds a wait for other warps, an indirect branch, an unknown instruction, a call unless
 * `calls_are_safe`, or both a loop and something that could poll. False in doubt, as when more than
 * 1,024 instructions lie between. Lanes of its own warp are taken to run too. */
bool sass_runs_alone(const void *bytes, size_t size, uint32_t architecture, uint64_t from,
                     uint64_t to, bool calls_are_safe);
