/* The ranks' stacks, merged into a tree, and what they show when no rank waits in NCCL. It borrows
 * from the ranks. One thread at a time. */
#pragma once

#include "ctl/analysis/job/findings.h"

struct stack_node {
    uint32_t depth; /* 0 for an outermost frame */
    const struct snapshot_frame *frame;
    rank_set ranks;
    bool has_culprit;
};

/* Each node comes before its children; among those, culprits come first and then the fewest. */
typedef VECTOR(struct stack_node) stack_tree;

/* These are false when out of memory. */
bool stacks_merge_ranks(struct rank *ranks, size_t count, stack_tree *tree);
void stack_tree_deinit(stack_tree *tree);

/* Adds a finding when some ranks wait on their hosts for the rest, or stand apart from most. */
bool stacks_find_odd(struct rank *ranks, size_t count, job_finding_list *findings);
