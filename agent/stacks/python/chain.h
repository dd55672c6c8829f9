/* Follows one Python thread's frames while they may change. Any thread. */
#pragma once

#include "agent/stacks/python/runtime.h"

enum {
    PYTHON_CHAIN_LIMIT = 8192
};

/* A PyThreadState at one moment. */
struct python_state {
    uint64_t address;
    uint64_t next;
    uint64_t interpreter;
    uint64_t handle; /* the pthread_t */
    uint64_t frame;
    uint32_t id; /* 0 where Python does not keep it */
};

struct python_link {
    uint64_t address;
    struct python_frame frame;
    bool entry; /* native code called it */
};

/* Innermost first. */
struct python_chain {
    VECTOR(struct python_link) links;
    bool cut; /* at the limit */
};

bool python_state_read(const struct python *python, uint64_t address, struct python_state *state);

/* Replaces the chain. False when it is plainly torn, or the state is another thread's by now. */
bool python_chain_read(const struct python *python, const struct python_state *known,
                       struct python_chain *chain);
void python_chain_deinit(struct python_chain *chain);

/* How many of the outermost frames stayed from one reading to the next. The innermost of those may
 * have reached another instruction. */
size_t python_chain_common(const struct python_chain *before, const struct python_chain *after);
