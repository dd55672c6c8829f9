/* What comparing needs to know about one process. Any thread. */
#pragma once

#include "base/clock.h"
#include "ctl/analysis/groups.h"
#include "ctl/analysis/process/diagnosis.h"

/* A healthy job's ranks are caught waiting for one another too, but not for this long after their
 * last launch. */
#define RANK_LEAST_WAIT SECOND

/* A shorter wait on the host does not show that it is for ever. */
#define CONVINCING_WAIT (10 * SECOND)

#define END_SLACK (2 * SECOND) /* a process's end is known to about a second */

/* In the order in which they make a rank suspect while others wait for it. */
enum rank_activity {
    RANK_STUCK,   /* outside any collective, with a cause of its own */
    RANK_UNKNOWN, /* outside any collective, with work queued */
    RANK_IDLE,
    RANK_PROGRESSING,
    RANK_COLLECTIVE,
    RANK_UNREACHABLE, /* it, or its GPU, gave no answer */
    RANK_MISSING,     /* the world size says that it exists */
    RANK_BYSTANDER,   /* idle and no rank of the job, such as a data loader */
};

struct rank_launches {
    char *operation;
    int64_t count;
};

/* A host thread, in its maker's words. */
struct rank_thread {
    char *name;
    char *doing;
    char *where;
};

enum rank_health {
    HEALTH_UNKNOWN,
    HEALTH_GOOD,
    HEALTH_SUSPECT,
};

/* Owns its strings, any of which may be NULL. Zeroed is empty. */
struct rank {
    bool ranked;
    uint32_t number;
    uint32_t world_size;
    uint32_t local_size;
    uint32_t pid;
    char *host;
    char *file;
    int64_t time;
    int64_t started;      /* 0 when unknown */
    int64_t since_launch; /* NEVER when that is not known */
    enum snapshot_look look;
    uint32_t finding; /* the index of the one that explains it */
    int64_t launch_total;
    char *report; /* whatever its maker wants to keep with it; comparing does not read it */
    char *gathering;
    enum rank_health health;
    bool still_stands; /* it is from a record, which says that nothing has moved since */
    bool ended;
    bool exited;               /* as after an exception; a launcher then kills the rest */
    bool lives_on;             /* it is from the record of a process that is still there */
    char *ending;              /* how, in its maker's words */
    struct snapshot_nccl nccl; /* an unfinished operation's time is that from which it has waited */

    /* Its leading thread. */
    frame_list stack; /* the user's frames, outermost first, and the one that they have called */
    VECTOR(struct rank_thread) threads; /* it, and those that it waits for in turn */
    frame_list last_site; /* without a thread: the line of its latest launch, if any */
    bool meets;           /* it is in a barrier, making a communicator, or the like */
    bool host_is_apart;   /* it waits for neither its GPU nor other ranks */
    bool may_end;         /* what it does is likely to end by itself */

    /* Ranks that agree in these are in one state. */
    enum rank_activity activity;
    bool unread;            /* it has work that stands still, and its warps were not read */
    char *running;          /* a collective's operation, or a kernel */
    uint64_t blocks;        /* collective: how many, where every rank must have as many */
    enum finding_kind kind; /* stuck: why */
    uint64_t offset;        /* stuck: where, within the function */
    char *problem;          /* unreachable: why */
    VECTOR(struct rank_launches) launches; /* of collectives, by operation */

    /* Set by job_compare(). */
    enum {
        LEFT_IN,
        LEFT_OUT_RUN,
        LEFT_OUT_MOMENT,
        LEFT_OUT_LIVE, /* of another job, which goes on */
    } left_out;
    struct {
        bool is_replaced; /* by what its communicators say */
        bool ranked;
        uint32_t number;
        uint32_t world_size;
    } given;
    const struct snapshot_operation *wait; /* the first that it cannot get past, or NULL */
    const struct snapshot_operation *late; /* one that it came to after the others had died */
    size_t run;                            /* the same for processes that communicators join */
    bool held;      /* its own work or its end keeps it from an operation that it has called */
    bool wants_gpu; /* a look at its warps would tell whether that is so */
    bool culprit;
    bool killed_first;     /* clearly before any other that is waited for exited */
    bool may_be_elsewhere; /* missing: perhaps only because nobody asked its node */
    size_t state;
    size_t namesakes; /* on the first with its number: how many of them are active */
};

/* Borrowed ranks, in rank order. */
typedef VECTOR(struct rank *) rank_set;

/* Also drops those that are there twice. */
void rank_set_sort(rank_set *set);

static inline void rank_set_deinit(rank_set *set)
{
    vector_deinit(set);
}

/* These fill an empty rank, and are false when out of memory. The second is for a process that gave
 * no snapshot, and reads only who it is. */
bool rank_init(struct rank *rank, const struct diagnosis *diagnosis,
               const struct grouping *grouping);
bool rank_init_silent(struct rank *rank, const struct snapshot *process, const char *problem);
/* With no diagnosis: `model` is from a snapshot with the same likeness_of(). */
bool rank_init_like(struct rank *rank, const struct snapshot *snapshot, const struct rank *model);
void rank_deinit(struct rank *rank);

/* Parts of rank_init(). */
bool rank_copy_nccl(struct rank *rank, const struct snapshot *snapshot);
bool rank_read_host(struct rank *rank, const struct snapshot *snapshot);
bool frames_append_copy(frame_list *frames, const struct snapshot_frame *frame);

static inline enum rank_activity rank_activity(const struct rank *rank)
{
    return rank->wait ? RANK_COLLECTIVE : rank->activity;
}

/* Nothing is known of what it does. */
static inline bool rank_is_silent(const struct rank *rank)
{
    return (rank->activity == RANK_UNREACHABLE || rank->activity == RANK_MISSING) &&
           !rank->nccl.communicators.count;
}

/* One with no communicator may be of any that has its size. A size of 1 is often only inherited. */
static inline bool ranks_may_share_a_job(const struct rank *a, const struct rank *b)
{
    bool sizes_fit = a->world_size == b->world_size || a->world_size <= 1 || b->world_size <= 1;
    return a->run == b->run ||
           (sizes_fit && !(a->nccl.communicators.count && b->nccl.communicators.count));
}

/* It ended while `other` ran on, without having stood still for its stacks to be saved. */
bool rank_died_at_work(const struct rank *rank, const struct rank *other);

static inline bool rank_is_stuck_on_gpu(const struct rank *rank)
{
    return rank->activity == RANK_STUCK && rank->kind != FINDING_HOST_DEADLOCK;
}

static inline const struct snapshot_communicator *
rank_communicator(const struct rank *rank, const struct snapshot_operation *operation)
{
    return &rank->nccl.communicators.items[operation->communicator];
}

/* It ended as at NCCL's timeout: the communicator that it last used was closed, and it crashed. */
bool rank_was_aborted(const struct rank *rank);

/* These may give NULL. */
const struct snapshot_operation *rank_unfinished(const struct rank *rank);
const struct snapshot_frame *rank_site(const struct rank *rank,
                                       const struct snapshot_operation *operation);

/* Orders in which those at the same lines are equal. A frame or an operation may be NULL. */
int compare_frames(const struct snapshot_frame *a, const struct snapshot_frame *b);
int rank_compare_stacks(const struct rank *a, const struct rank *b);
int rank_compare_calls(const struct rank *a, const struct snapshot_operation *left,
                       const struct rank *b, const struct snapshot_operation *right);

/* An order in which ranks in the same state are equal. */
int rank_compare_states(const struct rank *a, const struct rank *b);

/* The counts of ranks that move depend on the instant at which each was captured. */
static inline bool rank_counts_matter(const struct rank *rank)
{
    return rank->activity != RANK_PROGRESSING && rank->activity != RANK_UNREACHABLE &&
           !rank->nccl.counted;
}

/* How often it has launched `operation`. */
int64_t rank_launch_count(const struct rank *rank, const char *operation);

/* strverscmp() that accepts NULL. */
int compare_names(const char *a, const char *b);
