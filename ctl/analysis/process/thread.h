/* What one probed thread is doing. One thread at a time. */
#pragma once

#include "cubin/sass/rounds.h"
#include "snapshot/evidence/replay.h"

/* A warp takes the latest of these that any of its lanes has, unless one polls global memory. */
enum warp_state {
    STATE_UNSEEN, /* its code or its registers are not in the snapshot */
    STATE_WARP_WAIT,
    STATE_WORKING,
    STATE_TIMED,
    STATE_GRID_WAIT,
    STATE_BARRIER,
    STATE_CLUSTER,
    STATE_REGISTERS, /* asks for more, and is refused */
    STATE_ENDLESS,
    STATE_FOLLOWING, /* loops along with a thread of its warp or block that polls */
    STATE_POLLING,
    STATE_MBARRIER,
};

#define STATE(name) (1U << STATE_##name)
#define STATES_POLLING (STATE(POLLING) | STATE(MBARRIER))
#define STATES_BUSY (STATE(WORKING) | STATE(TIMED) | STATE(UNSEEN)) /* or may be */
#define STATES_ALL UINT32_MAX

static inline bool state_polls(enum warp_state state)
{
    return 1U << state & STATES_POLLING;
}

/* The block barrier that a thread waits at. */
struct barrier_stop {
    uint64_t pc;
    uint32_t id;    /* SNAPSHOT_NONE when unknown */
    uint32_t count; /* of threads; 0 for the whole block, or when unknown */
};

/* Why a loop does not end. */
struct endless {
    enum {
        ENDLESS_INVARIANT, /* it has no exit, or writes nothing that its exit depends on */
        ENDLESS_UNCHANGED,
        ENDLESS_CYCLE,
        ENDLESS_LINKS,
        ENDLESS_NAN,
        ENDLESS_INFINITY,
    } reason;
    uint64_t pc;   /* where its rounds start */
    bool certain;  /* if no other thread writes what it reads */
    bool together; /* the block decides as one, and the samples showed the rest */
    struct sass_recurrence rounds;
};

/* What shows that a thread is nearer its end in the last sample than in the first. */
struct advance {
    enum {
        ADVANCE_NONE,
        ADVANCE_CODE, /* it has left code that it cannot come back to */
        ADVANCE_INDEX,
    } kind;
    bool outermost; /* of the thread's loops */
    uint64_t from;
    struct sass_index index; /* in the last sample */
};

/* A probed thread. */
struct thread {
    const struct snapshot_probe *probe;
    const struct snapshot_warp *warp;
    uint64_t pc; /* where the sample found it, before any steps */
    enum warp_state state;
    struct sass_simulation simulation;
    struct barrier_stop barrier;
    uint32_t requested_registers;
    struct endless endless;

    const struct thread
        *later;              /* itself in the last sample; NULL when it was not looked at again */
    bool stirred;            /* its place or its registers differ there, beyond a loop's scratch */
    bool moved;              /* and that is more than the going round of a wait */
    bool waits_in_open_loop; /* around the loop that it polls in lies one with no known bound */
    struct advance advance;
};

typedef VECTOR(struct thread) thread_list;

/* Looks at one probe of the replay's sample. */
void thread_init(struct thread *thread, const struct replay *replay,
                 const struct snapshot_probe *probe);

/* Sets the state and barrier that the instruction at the thread's `pc` shows by itself. The probe
 * may be NULL. */
void thread_find_stop(struct thread *thread, const struct replay *replay);

/* For one that has not stirred: puts it at a barrier that lies further back than usual. */
void thread_find_distant_barrier(struct thread *thread, const struct replay *replay);

/* Whether it goes round a loop with the rest of its block, on a word that one of them passes on. */
bool thread_relays(const struct thread *thread);

/* How much its poll can tell, for choosing among threads. */
unsigned thread_quality(const struct thread *thread);

/* These are for threads that poll. */
static inline const struct sass_poll *thread_poll(const struct thread *thread)
{
    return &thread->simulation.polls[0];
}

static inline bool polls_shared_memory(const struct thread *thread)
{
    return thread_poll(thread)->instruction.address.space == SASS_SPACE_SHARED;
}

static inline bool compares_word_itself(const struct sass_test *test)
{
    return (test->kind == SASS_TEST_INTEGER || test->kind == SASS_TEST_REAL) &&
           test->left.verbatim && test->right.known;
}

/* Whether two of a kernel belong in one finding: they poll one word, or spin in one loop. */
bool wait_for_the_same(const struct thread *a, const struct thread *b);
