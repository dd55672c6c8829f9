/* Paths through machine code, from the code alone. One thread at a time for each sass_code. */
#pragma once

#include <stddef.h>

#include "cubin/sass/decode.h"

struct cubin;

/* Where instructions come from: `size` bytes at address `start`, and the rest of `cubin` unless
 * that is NULL. With a cubin the run may start empty; it then remembers the latest section. */
struct sass_code {
    struct cubin *cubin;
    uint32_t architecture;
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
};

enum {
    SASS_SEARCH_LIMIT = 1024, /* instructions that one search visits */
    SASS_PATH_LIMIT = 256,
};

struct sass_path {
    size_t length;
    uint64_t pcs[SASS_PATH_LIMIT];
};

/* False when there is no instruction at `pc`. */
bool sass_fetch(struct sass_code *code, uint64_t pc, struct sass_instruction *instruction);

/* Where a thread can go next, and how many such places there are. Calls are taken to return. */
size_t sass_successors(const struct sass_instruction *instruction, uint64_t next[2]);

/* Whether it may be there to see what another thread or the host has written. */
bool sass_is_coherent_read(const struct sass_instruction *instruction);

/* A shortest path of at least one step: `from`, and what follows it before `to`. Calls are taken to
 * return. False when there is none within the limits. */
bool sass_find_path(struct sass_code *code, uint64_t from, uint64_t to, struct sass_path *path);

/* The instruction that polls in the short waiting loop around `pc`; false outside such a loop. */
bool sass_find_poll(struct sass_code *code, uint64_t pc, uint64_t *poll);

/* The request for more registers that a warp at `pc` repeats until it is granted. */
bool sass_find_register_request(struct sass_code *code, uint64_t pc,
                                struct sass_instruction *request);

/* Whether a warp at `pc` can come to an instruction that gives registers back, or to a caller
 * that may have one. */
bool sass_may_release_registers(struct sass_code *code, uint64_t pc);

/* Whether a thread at `pc` can come to one of the block barriers that have a bit in `ids`. True
 * when that cannot be told. */
bool sass_may_arrive(struct sass_code *code, uint64_t pc, uint32_t ids);

/* The block barrier at which a warp that shows at `pc` may be waiting. It shows past the barrier:
 * at the next instruction, or at up to six, which the compiler has put in the cycles before a
 * deferred barrier takes hold. */
bool sass_find_barrier(struct sass_code *code, uint64_t pc, struct sass_instruction *barrier);

/* The same however many cycles those instructions take, for a warp that is known to stand still. */
bool sass_find_barrier_behind(struct sass_code *code, uint64_t pc,
                              struct sass_instruction *barrier);
