/* One thread record's newest launches. A launch writes one cache line; what it has in common with
 * the launch before it is kept once for the whole run of them. Writing is for the record's thread;
 * any thread may read. */
#pragma once

#include "agent/record/ring.h"
#include "agent/runtime/driver.h"
#include "base/dim3.h"
#include "base/vector.h"

/* Places among the first arguments of cuLaunchKernel. */
enum {
    LAUNCH_FUNCTION = 0,
    LAUNCH_GRID = 1,
    LAUNCH_BLOCK = 4,
    LAUNCH_SHARED_BYTES = 7,
    LAUNCH_WORDS,
};

/* A launch as its hook sees it. */
struct launch_call {
    const char *name; /* a literal of the agent's */
    const char *kernel;
    const word *words; /* in those places, whatever the call */
    word stream_handle;
    const struct stack *stack;
};

struct launch {
    const char *call;
    const char *kernel;
    word handle;
    word stream_handle;
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;
    uint32_t thread;
    uint64_t sequence;
    int64_t time;
    const struct stream *stream;
    uint64_t position; /* 0 when the driver refused it */
    const struct stack *stack;
};

typedef VECTOR(struct launch) launch_list;

/* Starts zeroed. What every launch touches comes first. */
struct journal {
    struct ring entries;
    const struct stream *stream; /* the newest run's; NULL when that cannot go on */
    word stream_handle;

    struct ring runs;
    uint32_t thread;
    uint64_t inherited; /* entries by the record's earlier threads */
};

/* Says whose the launches are from now on. */
void journal_pass_to(struct journal *journal, uint32_t thread);

static inline bool journal_is_open(const struct journal *journal)
{
    return journal->entries.records;
}

/* `capacity` is a power of two. False when out of memory. */
bool journal_open(struct journal *journal, uint32_t capacity);

/* For an open journal. Makes no system call. */
void journal_add(struct journal *journal, struct launch_call call, const struct stream *stream,
                 int64_t time, uint64_t position);

/* Marks the newest launch, if any, as refused. */
void journal_reject(struct journal *journal);

/* How many launches have ever been added. */
static inline uint64_t journal_count(const struct journal *journal)
{
    return journal->entries.written;
}

/* Appends those of the launches before number `end` that are still there, newest first: at most
 * `limit`. */
void journal_read(const struct journal *journal, uint64_t end, uint64_t limit, launch_list *list);

/* That of the newest launch; 0 before the first. */
int64_t journal_last_time(const struct journal *journal);
