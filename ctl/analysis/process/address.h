/* Says what a polled address is, in the program's terms. Private to diagnosis. */
#pragma once

#include "ctl/analysis/process/finding.h"

struct address_origin {
    bool in_argument; /* a pointer among the kernel's arguments leads to it */
    uint32_t argument;
    uint64_t argument_offset; /* from that pointer */
    const struct cubin_data *variable;
    const struct snapshot_allocation *allocation;
};

/* NULL when the snapshot names none. */
const struct snapshot_allocation *address_find_allocation(const struct snapshot *snapshot,
                                                          uint64_t address);

/* `kernel` may be NULL. */
struct address_origin address_find_origin(const struct gpu_state *gpu,
                                          const struct snapshot_kernel *kernel, uint64_t address);

/* Sets `argument`, `argument_offset`, `variable` and `allocation`, where they are known. */
void address_set_origin(json_object *finding, const struct address_origin *origin,
                        uint64_t address);

static inline const struct sass_poll *thread_poll(const struct thread *thread)
{
    return &thread->walk.polls[0];
}

static inline bool polls_shared_memory(const struct thread *thread)
{
    return thread_poll(thread)->instruction.address.space == SASS_SPACE_SHARED;
}

/* Appends "0x7f806be00000 (argument 0), which holds 264" or "the mbarrier at shared 0x400". */
void describe_polled_word(struct buffer *text, const struct gpu_state *gpu,
                          const struct thread *thread);

/* Whether two polling threads of a kernel belong in one finding: they poll one word, or spin in one
 * loop. */
bool wait_for_the_same(const struct thread *a, const struct thread *b);
