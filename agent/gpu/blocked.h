/* Whether, at this moment, the program could still queue work before all that is in flight has
 * ended. Any of the agent's threads. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum blockage {
    BLOCKAGE_DRAINED, /* nothing is in flight */
    BLOCKAGE_BLOCKED, /* it cannot */
    BLOCKAGE_UNCLEAR, /* it could, unless a call that has just begun turns out to wait */
    BLOCKAGE_NONE,
};

struct blockage_report {
    enum blockage blockage;
    int64_t since;       /* when the work was last added to or seen to move */
    uint32_t thread;     /* for the last two: one that could, or 0 */
    struct error reason; /* likewise */
};

void blocked_judge(struct blockage_report *report);

/* Makes that thread the reason. `activity` follows its name in the sentence. */
void blocked_blame(struct blockage_report *report, uint32_t thread, const char *activity);
