/* What is found about one process. docs/hangs.md explains each kind. A new kind takes an entry and
 * its facts here, a rule in rules.h, and its words in ctl/render/findings. One thread at a time. */
#pragma once

#include "ctl/analysis/process/gpu_state.h"

enum {
    BARRIER_IDS = 16,
    CLUSTER_LIMIT = 32, /* blocks; the hardware allows 16 */
    TALLY_LIMIT = 64,
    WARPGROUP_WARPS = 4,
    WARPGROUP_LIMIT = 8,
};

enum finding_kind {
    FINDING_UNKNOWN,
    FINDING_IDLE,
    FINDING_PROGRESSING,
    FINDING_FAULT,
    FINDING_SPIN_WAIT,
    FINDING_NOT_RESIDENT,
    FINDING_MBARRIER_WAIT,
    FINDING_BARRIER_WAIT,
    FINDING_CLUSTER_WAIT,
    FINDING_STREAM_WAIT,
    FINDING_ENDLESS_LOOP,
    FINDING_LONG_LOOP,
    FINDING_REGISTER_WAIT,
    FINDING_GRID_WAIT,
    FINDING_WARP_WAIT,
    FINDING_HOST_DEADLOCK,
    FINDING_COLLECTIVE_WAIT,
};

enum role {
    ROLE_STATE, /* nothing is wrong, or nothing can be shown */
    ROLE_CAUSE,
    ROLE_VICTIM, /* it waits behind an earlier finding */
};

/* The order of findings: earlier ones come first, and equals stay in the order of their making. */
enum priority {
    PRIORITY_FAULT,
    PRIORITY_BREAKPOINT,
    PRIORITY_HOST_DEADLOCK,
    PRIORITY_REGISTERS,
    PRIORITY_LANES,
    PRIORITY_ENDLESS,
    PRIORITY_BYTE_COUNT, /* an mbarrier that has all its arrivals */
    PRIORITY_DEADLOCK,   /* block barriers that no warp can complete */
    PRIORITY_GRID,
    PRIORITY_NOT_RESIDENT,
    PRIORITY_CLUSTER,
    PRIORITY_MBARRIER,
    PRIORITY_STUCK_SPIN, /* on shared memory, in a block that is stuck by itself */
    PRIORITY_SPIN,
    PRIORITY_LOCK,    /* its holder may be in another finding */
    PRIORITY_STARVED, /* an mbarrier, where those who feed it may be in a spin */
    PRIORITY_SHARED_SPIN,
    PRIORITY_STALLED,
    PRIORITY_STREAM,
    PRIORITY_COLLECTIVE, /* the cause is in another process */
    PRIORITY_PROGRESS,
    PRIORITY_BESIDE, /* a wait that warps which are under way may yet end */
    PRIORITY_UNKNOWN,
    PRIORITY_VICTIM,
};

/* Warps that do the same thing. */
struct tally {
    const struct warp_view *example;
    size_t warps;
};

/* What stands in the way of a verdict. */
enum gap {
    GAP_BREAKPOINT,
    GAP_CODE,
    GAP_GRID_WAIT,
    GAP_SECOND_SAMPLE,
    GAP_TURN, /* the kernel did not run between the samples, or the second missed it */
    GAP_REGISTERS,
    GAP_NO_WAIT,
    GAP_NO_WARPS,
    GAP_UNREAD, /* the GPU could not be read, or not safely */
};

enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_KERNEL_FINISHED,
    EVIDENCE_KERNEL_STARTED,
    EVIDENCE_BLOCKS,
    EVIDENCE_THREADS,
    EVIDENCE_MEMORY,
    EVIDENCE_INDEX,
    EVIDENCE_CLOCK,
    EVIDENCE_REGISTERS,
    EVIDENCE_LAUNCHES,
};

struct progress {
    enum evidence evidence;
    size_t finished_blocks;
    size_t started_blocks;
    int64_t exited_threads;
    size_t moved_threads;
    size_t compared_threads;
    bool waits_go_on;                /* some were passed or answered, in a loop that may not end */
    size_t advanced_threads;         /* of those that moved, the ones that are nearer their end */
    const struct sass_poll *changed; /* a polled or contended word */
    uint64_t old_value;
    uint64_t new_value;
    const struct advance *advance; /* of the index that is furthest from its bound */
    int64_t time_left;             /* 0 when it cannot be told */
    int64_t earlier; /* long-loop: within which its previous launch finished; 0 when unknown */
    const struct sass_poll *checked; /* a word that is read between rounds of work */
};

/* What limits the blocks on an SM. */
enum resource {
    RESOURCE_OTHER,
    RESOURCE_THREADS,
    RESOURCE_REGISTERS,
    RESOURCE_SHARED_MEMORY,
    RESOURCE_BLOCKS,
    RESOURCE_OTHER_KERNELS,
};

struct occupancy {
    enum resource limited_by;
    uint64_t blocks_per_sm;
};

struct mbarrier {
    /* The later, the likelier that the mistake is at this barrier. */
    enum {
        MBARRIER_UNTOUCHED,
        MBARRIER_SOME_ARRIVED,
        MBARRIER_NOT_INITIALIZED,
        MBARRIER_WRONG_BYTES,
    } condition;
    uint32_t phase;
    uint32_t expected;
    uint32_t pending;
    int32_t bytes; /* negative when more have come than were announced */
};

struct polling {
    bool several_words;
    bool grid_may_not_fit;
    unsigned until;      /* the enum sass_relation bits that are waited for; 0 when not known */
    size_t warps_behind; /* those of the same blocks that do not poll */
    uint64_t resident_blocks;
    struct occupancy occupancy;
    struct mbarrier mbarrier;
    uint64_t arrivals; /* of blocks, at a grid's barrier */
};

/* The registers of one block, for each thread of each warpgroup. */
struct register_pool {
    size_t groups;
    uint32_t held[WARPGROUP_LIMIT]; /* 0 for one that has exited */
    uint32_t requested[WARPGROUP_LIMIT];
    uint32_t wanted; /* sums, over the warpgroups */
    uint32_t available;
};

/* Lanes at an instruction whose mask names others of their warp. */
struct lanes {
    uint32_t waiting;
    uint32_t mask; /* 0 when unknown */
    uint32_t missing;
    uint64_t missing_pc;
    enum sass_operation
        operation; /* SASS_SHUFFLE, SASS_VOTE, SASS_COLLECTIVE or SASS_WARP_BARRIER */
};

/* A block's warps at one barrier. */
struct arrivals {
    uint32_t warps;   /* a bit for each warp number */
    uint32_t arrived; /* threads, which the hardware counts by whole warps */
    uint32_t count;   /* as the instruction gives it; 0 for the whole block */
    uint64_t needed;
};

struct barriers {
    uint32_t ids; /* a bit each */
    bool unknown_id;
    struct arrivals at[BARRIER_IDS];
};

struct block_list {
    size_t count;
    struct dim3 items[CLUSTER_LIMIT];
};

/* The finding's example is the warp that holds the first missing block back. Without one, the
 * missing blocks have exited. */
struct cluster {
    struct block_list waiting;
    struct block_list missing;
};

struct fault {
    const struct snapshot_fault *record;
    bool stack_overflow;
};

struct deadlock {
    enum {
        DEADLOCK_CYCLE,       /* each thread waits for the next, as host_wait_of() tells */
        DEADLOCK_INHERITED,   /* a mutex that the parent process held when it forked */
        DEADLOCK_PYTHON_LOCK, /* no other Python thread can run to release it */
    } pattern;
    const struct snapshot_thread *first;
    size_t threads;
    const struct snapshot_thread *leading; /* NULL unless it is `first`, or waits for it */
};

/* It borrows from its diagnosis. A pointer is NULL where it does not apply. */
struct finding {
    enum finding_kind kind;
    enum priority priority;
    enum role role;
    const struct gpu_state *gpu;
    const struct snapshot_kernel *kernel;
    const struct snapshot_launch *launch; /* of the kernel, or of a graph that may hold it */
    size_t warps;
    size_t blocks;
    const struct warp_view *example;
    struct warp_range block; /* the one that is shown */
    uint64_t pc;             /* of the first warps that it is about, or 0 */
    int64_t interval;        /* in which something moved, or for which nothing has */
    bool unverified;         /* its architecture has not been checked on hardware */
    bool other_kernel_moves;
    bool proven;    /* nothing can end it */
    int64_t waited; /* since its launch, or since its stream last moved; 0 when unknown */
    const struct snapshot_call *held_call; /* one that cannot return before the kernel ends */
    size_t tally_count;
    struct tally tallies[TALLY_LIMIT]; /* commonest first */
    union {
        enum gap gap;
        struct progress progress; /* and long-loop */
        struct fault fault;
        struct polling polling; /* spin-wait, not-resident, grid-wait and mbarrier-wait */
        struct register_pool registers;
        struct lanes lanes;
        struct barriers barriers;
        struct cluster cluster;
        struct deadlock deadlock;
        struct {
            const struct snapshot_wait *wait;
            const struct snapshot_frame *function; /* of a graph's host node, in its thread */
            uint32_t running_thread;
        };
        const struct snapshot_operation *operation;
    };
};

/* Zeroed is empty. */
struct diagnosis {
    struct gpu_state gpu;
    VECTOR(struct finding) findings;     /* likeliest cause first */
    const struct snapshot_call *blocked; /* the host call that bears most on the first, or NULL */
    VECTOR(struct warp_view)
    still_warps; /* copies of those of blocks that are stuck beside others */
    bool failed; /* out of memory */
};

/* Counts the warps that have one of `states` into the finding's tallies. */
void finding_tally(struct finding *finding, struct warp_range range, unsigned states);

/* Adds a copy, whose role follows from its kind and priority. */
void finding_add(struct diagnosis *diagnosis, const struct finding *finding);
