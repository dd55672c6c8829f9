/* One Python thread's stack as named frames, read while the thread goes on. One thread at a time
 * for each reader. */
#pragma once

#include "agent/stacks/python/chain.h"
#include "agent/stacks/python/code.h"

enum {
    PYTHON_INNER_FRAMES = 192, /* of a deeper stack, the middle is left out */
    PYTHON_OUTER_FRAMES = 64,
    PYTHON_CODES_KEPT = 251,
};

struct python_reader {
    const struct python *python;
    size_t frames_read;
    struct python_code codes[PYTHON_CODES_KEPT]; /* threads and recursions share their code */
};

struct python_stack {
    VECTOR(struct snapshot_frame) frames; /* innermost first */
    uint64_t innermost;                   /* the addresses of the first and the last */
    uint64_t outermost;
    bool moving; /* inner frames came and went, and are left out */
    bool cut;    /* the outermost are missing */
};

/* Fills an empty stack. False when no two readings had a frame in common. A thread that is
 * not known to be `blocked` is read more often. */
bool python_stack_read(struct python_reader *reader, const struct python_state *state, bool blocked,
                       struct python_stack *stack);
void python_stack_deinit(struct python_stack *stack);

void python_reader_deinit(struct python_reader *reader);
