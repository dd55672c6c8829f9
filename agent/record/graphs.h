/* What an executable graph holds, noted when it is instantiated. Any thread. */
#pragma once

#include "agent/record/threads.h"

struct graph_contents {
    bool kernels;
    bool copies;
    bool begins_with_kernel;
    bool operations; /* of NCCL's, which were recorded when they were captured */
    bool ignored;    /* it has a kernel that the watchdog ignores */
};

void graph_add(struct thread *thread, word executable, word handle);
void graph_remove(word executable);

/* Also counts the graph's collectives. */
struct graph_contents graph_launched(word executable);

/* For a launch of a graph: marks it if it is conditional, and adds its nodes that wait, as they
 * were when it was instantiated. */
void graph_describe(struct snapshot_launch *launch, struct snapshot *snapshot);
