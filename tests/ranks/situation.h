/* Small jobs, written out call by call, in which the plain reading blames the wrong rank. */
#pragma once

#include "tests/ranks/judging.h"

#define NOW (1700000000 * SECOND)
#define AGO(seconds) (NOW - (int64_t)(seconds)*SECOND)
#define FINISHED SNAPSHOT_STATE_DONE
#define WAITING SNAPSHOT_STATE_RUNNING

enum {
    RANK_LIMIT = 6
};

extern struct snapshot processes[RANK_LIMIT];

void forget(void);

/* It has stood on a lock for a minute. */
struct snapshot *start(size_t index, uint32_t rank, uint32_t size);
void join(struct snapshot *process, uint64_t id, uint32_t rank, uint32_t size);
void start_job(uint32_t size);

/* A directory with two ranks that ended 30 s ago, while rank 1 waited for rank 0. */
void let_a_job_die(void);

struct snapshot_operation *all_reduce(size_t index, enum snapshot_state state, int64_t time);
void enter_barrier(size_t index);
void lose_stacks(size_t index);
void end(size_t index, int64_t time);

/* Compares `processes`, and gives the report's text. */
const char *judge(void);
