/* What a debugger must know about an instruction before it steps over it. Any thread. */
#pragma once

#include <stdint.h>

enum sass_step {
    SASS_STEP_PLAIN,
    SASS_STEP_BRANCH,
    SASS_STEP_CALL,
    SASS_STEP_RETURN,
    SASS_STEP_EXIT,
    SASS_STEP_BLOCK_BARRIER,   /* BAR.SYNC or BAR.RED: ends only when other warps arrive. A warp
                                  that already waits there shows the next instruction's address. */
    SASS_STEP_CLUSTER_BARRIER, /* likewise for other blocks; a waiting warp shows its own address */
    SASS_STEP_MBARRIER,        /* a test that ends by itself, in a loop that needs other warps */
};

/* `code` is the instruction's 16 bytes; `architecture` is 90 for sm_90. */
enum sass_step sass_step_kind(uint32_t architecture, const void *code);
