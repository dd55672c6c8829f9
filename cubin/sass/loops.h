/* A function's loops, and what decides whether each goes on, from the code alone. One thread at a
 * time for each function. */
#pragma once

#include "base/vector.h"
#include "cubin/sass/flow.h"

enum {
    SASS_DEPTH_LIMIT = 6,
    SASS_FUNCTION_LIMIT = 32768, /* instructions */
};

#define SASS_NO_NODE UINT32_MAX

struct sass_slots {
    uint64_t bits[SASS_SLOT_COUNT / 64 + 1];
};

static inline bool sass_slots_have(const struct sass_slots *slots, size_t slot)
{
    return slots->bits[slot / 64] >> slot % 64 & 1;
}

/* An instruction. A call to plain arithmetic reads and writes what its callee does. */
struct sass_node {
    struct sass_instruction instruction;
    uint32_t next[2];
    struct sass_slots reads;
    struct sass_slots writes;
    bool opaque; /* it may read or write more than those */
};

enum sass_mark {
    SASS_MARK_MEMBER = 1,
    SASS_MARK_DECIDES = 2, /* whether the loop goes on depends on it */
    SASS_MARK_EXITS = 4,
};

/* What some of a loop's instructions do. */
struct sass_uses {
    bool global_loads;
    bool shared_loads;
    bool local_loads;
    bool global_stores;
    bool shared_stores;
    bool local_stores;
    bool polls;      /* coherent reads, fences, and tests of mbarriers */
    bool collective; /* results that depend on other threads' registers */
    bool barriers;
    bool reals;
    bool clock; /* or sleeps */
    bool opaque;
};

struct sass_loop {
    const struct sass_function *function;
    uint32_t depth;
    uint32_t header; /* the node where each round starts */
    uint32_t first;  /* and the members with the lowest and the highest address */
    uint32_t last;
    uint8_t *marks;            /* for each node of the function */
    struct sass_slots *needed; /* before each node from `first` on, by those that decide */
    struct sass_slots written;
    struct sass_slots rewritten; /* by more than one instruction */
    struct sass_slots carried;   /* needed at the header, and written: the state that decides */
    struct sass_uses body;
    struct sass_uses deciding;
    bool has_exit;
    bool shared_is_scratch; /* of the accesses to shared memory that decide, a store comes first */
};

struct sass_function {
    struct sass_code code;
    uint64_t start;
    uint32_t count;
    struct sass_node *nodes;
    bool jumps_indirectly; /* so that it may have loops that are not found */
    VECTOR(struct sass_loop *) loops;
};

/* The loops around one instruction, outermost first. They last as long as their function. */
struct sass_nest {
    size_t depth;
    const struct sass_loop *loops[SASS_DEPTH_LIMIT];
};

/* The function of the code's cubin that holds `pc`. NULL when there is none, when it is too long,
 * or out of memory. */
struct sass_function *sass_function_create(struct sass_code code, uint64_t pc);
void sass_function_destroy(struct sass_function *function);

/* SASS_NO_NODE outside the function. */
uint32_t sass_node_at(const struct sass_function *function, uint64_t pc);

/* False outside the function, and out of memory. */
bool sass_find_nest(struct sass_function *function, uint64_t pc, struct sass_nest *nest);

static inline bool sass_loop_has(const struct sass_loop *loop, uint32_t node, enum sass_mark mark)
{
    return node != SASS_NO_NODE && (loop->marks[node] & mark);
}

/* Whether a whole warp or block decides together if the loop goes on, from nothing but its
 * registers, its shared memory and global memory that the loop leaves alone. */
bool sass_loop_is_collective(const struct sass_loop *loop);

/* Whether a thread's registers choose where it goes. */
bool sass_is_choice(const struct sass_instruction *jump);

/* The nodes that a jump which does not decide can lead through: all lie before the one returned,
 * where its ways meet. */
uint32_t sass_skip_span(const struct sass_loop *loop, uint32_t jump, uint32_t *first);

/* For loops.c: fills in all that follows `last`. False when out of memory. */
bool sass_slice(struct sass_loop *loop);
