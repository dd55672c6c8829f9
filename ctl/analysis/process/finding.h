/* What is found about one process. docs/hangs.md explains each kind. A new kind takes an entry and
 * its facts here, a rule in rules.h, and its words in ctl/render/findings. One thread at a time. */
#pragma once

#include "ctl/analysis/process/gpu_state.h"

enum {
    BARRIER_IDS = 16,
    CLUSTER_LIMIT = 32, /* blocks; the hardware allows 16 */
    TALLY_LIMIT = 64,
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
    PRIORITY_BYTE_COUNT, /* an mbarrier that has all its arrivals */
    PRIORITY_DEADLOCK,   /* block barriers that no warp can complete */
    PRIORITY_NOT_RESIDENT,
    PRIORITY_CLUSTER,
    PRIORITY_FEEDING_SPIN, /* a spin in a block whose other warps wait at an mbarrier */
    PRIORITY_MBARRIER,
    PRIORITY_SPIN,
    PRIORITY_LOCK, /* its holder may be in another finding */
    PRIORITY_SHARED_SPIN,
    PRIORITY_STALLED,
    PRIORITY_STREAM,
    PRIORITY_COLLECTIVE, /* the cause is in another process */
    PRIORITY_PROGRESS,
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
    GAP_ENDLESS_LOOP,
    GAP_GRID_WAIT,
    GAP_SECOND_SAMPLE,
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
    const struct sass_poll *changed; /* a polled word */
    uint64_t new_value;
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
    size_t tally_count;
    struct tally tallies[TALLY_LIMIT]; /* commonest first */
    union {
        enum gap gap;
        struct progress progress;
        struct fault fault;
        struct polling polling; /* spin-wait, not-resident and mbarrier-wait */
        struct barriers barriers;
        struct cluster cluster;
        struct deadlock deadlock;
        const struct snapshot_wait *wait;
        const struct snapshot_operation *operation;
    };
};

/* Zeroed is empty. */
struct diagnosis {
    struct gpu_state gpu;
    VECTOR(struct finding) findings;     /* likeliest cause first */
    const struct snapshot_call *blocked; /* the host call that bears most on the first, or NULL */
    bool failed;                         /* out of memory */
};

/* Counts the warps that have one of `states` into the finding's tallies. */
void finding_tally(struct finding *finding, struct warp_range range, unsigned states);

/* Adds a copy, whose role follows from its kind and priority. */
void finding_add(struct diagnosis *diagnosis, const struct finding *finding);
