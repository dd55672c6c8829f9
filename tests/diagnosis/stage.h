/* Stages a hang without a GPU: each thread of a real kernel runs in software from its entry,
 * against memory that the test has put in the hung state and that nothing changes. Evidence is then
 * gathered from those threads as the agent would gather it. Failures fail the test. */
#pragma once

#include "snapshot/snapshot.h"
#include "tests/support/cubin_fixture.h"
#include "tests/support/peer.h"

#define FLAG UINT64_C(0x7f8000000000) /* where global memory starts */
#define OTHER (FLAG + 0x1000)
#define OUT (FLAG + 0x2000)

enum {
    STAGE_SMS = 2,
    STAGE_GLOBAL_SIZE = 0x4000,
    STAGE_SHARED_SIZE = 0x2000,
    STAGE_SHARED_START = 0x400,
};

struct stage {
    /* Set by the test; a zero count means 1, and a block has 32 threads unless it says. */
    const char *cubin;
    const char *kernel;
    uint64_t arguments[4];
    uint32_t grid;
    uint32_t block;
    uint32_t cluster;
    uint32_t shared_bytes;
    uint32_t resident;        /* blocks; all of them when 0 */
    uint32_t first_block;     /* the first that is resident */
    uint32_t passed_barriers; /* block barriers that each thread goes through */
    uint32_t steps;           /* at which the next sample finds a thread that has not stopped */
    bool without_memory;
    int64_t patience; /* for each sample; endless when 0 */
    uint32_t stalls;  /* how many reads of a stack take that long */
    uint8_t global[STAGE_GLOBAL_SIZE];
    uint8_t shared[STAGE_SHARED_SIZE];

    struct snapshot snapshot;
    VECTOR(uint32_t) warp_syncs; /* that each warp of the last sample has passed */
    struct fixture fixture;
    json_object *findings;
};

#define SCOPED_STAGE SCOPED(stage_deinit)

void stage_deinit(struct stage *stage);

/* Writes 8 bytes: to shared memory when the address is a small one. */
void stage_write(struct stage *stage, uint64_t address, uint64_t value);

void stage_sample(struct stage *stage);

/* The findings of the samples so far; borrowed. */
json_object *stage_findings(struct stage *stage);

/* The first finding after two samples, the second at another place in any loop. */
json_object *stage_verdict(struct stage *stage);
