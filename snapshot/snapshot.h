/* Everything known about one process at one moment: what diagnosis and rendering work from.
 * A zeroed snapshot is empty. It owns every string and byte run in it (malloc), and any string may
 * be NULL. Times are nanoseconds since the Unix epoch. One thread at a time. */
#pragma once

#include <stdint.h>

#include "base/dim3.h"
#include "base/error.h"
#include "base/vector.h"

enum {
    SNAPSHOT_FORMAT = 1
};

/* An index that refers to nothing. */
#define SNAPSHOT_NONE UINT32_MAX

struct snapshot_bytes {
    uint8_t *data;
    size_t size;
};

/* From NVML. A count of -1 is unknown. */
struct snapshot_health {
    bool available;
    int64_t corrected_errors;
    int64_t uncorrected_errors;
    bool retirement_pending; /* pages to retire or rows to remap at the next reset */
    bool remapping_failed;
    bool lost;     /* fallen off the bus */
    bool log_read; /* the kernel log, far enough back; otherwise `xids` may lack some */
    VECTOR(uint32_t) xids;
    char *uuid;
};

struct snapshot_device {
    uint32_t index; /* the debugger API's number for it */
    char *name;
    uint32_t architecture; /* 90 for sm_90 */
    uint32_t pci_domain;   /* SNAPSHOT_NONE when unknown */
    uint32_t pci_bus;
    uint32_t pci_device;
    uint32_t sm_count;
    uint32_t warps_per_sm;
    uint32_t registers_per_sm; /* this and the next two: 0 when unknown */
    uint32_t shared_bytes_per_sm;
    uint32_t blocks_per_sm;
    struct snapshot_health health;
};

/* A relocated cubin that holds resident code. Functions not loaded yet have address 0. */
struct snapshot_image {
    uint32_t device;
    struct snapshot_bytes elf;
};

/* One launch that had resident warps in some sample. */
struct snapshot_kernel {
    uint32_t device;
    uint64_t grid_id;
    uint32_t image; /* index into images, or SNAPSHOT_NONE */
    uint64_t entry;
    char *name; /* mangled; when NULL, look `entry` up in the image */
    struct dim3 grid;
    struct dim3 block;
    struct dim3 cluster;             /* zeros without clusters */
    uint32_t registers;              /* for each thread */
    uint32_t shared_bytes;           /* for each block */
    struct snapshot_bytes constants; /* constant bank 0 from offset 0: it holds the arguments */
};

struct snapshot_warp {
    uint64_t pc;     /* of the first active lane */
    uint32_t kernel; /* index into kernels */
    struct dim3 block;
    uint32_t first_thread; /* flattened threadIdx of lane 0; users' warp number is this / 32 */
    uint32_t valid_lanes;
    uint32_t active_lanes;
    uint32_t lane_pcs; /* start of 32 entries in the sample's lane_pcs, or SNAPSHOT_NONE when
                          every valid lane is at `pc` */
    uint16_t sm;
    uint8_t slot; /* the hardware's warp number within the SM */
    bool at_breakpoint;
};

/* A close look at one thread. Only a few members of each group get one. */
struct snapshot_probe {
    uint32_t warp; /* index into the sample's warps */
    uint32_t lane;
    uint64_t pc;
    uint32_t steps;             /* 0: as the sample found it; else after that many single steps */
    VECTOR(uint64_t) callers;   /* return addresses, innermost first */
    VECTOR(uint32_t) registers; /* empty when only the stack was read */
    VECTOR(uint32_t) uniform_registers;
    uint32_t predicates; /* bit n is Pn */
    uint32_t uniform_predicates;
};

enum snapshot_space {
    SNAPSHOT_SPACE_GLOBAL, /* device, managed or mapped host memory */
    SNAPSHOT_SPACE_SHARED,
    SNAPSHOT_SPACE_LOCAL,
    SNAPSHOT_SPACE_CONSTANT, /* address: bank << 32 | offset */
    SNAPSHOT_SPACE_GENERIC,  /* as one thread's generic loads see it */
};

struct snapshot_memory {
    enum snapshot_space space;
    uint32_t warp; /* through which it was read; SNAPSHOT_NONE for global memory */
    uint32_t lane;
    uint64_t address;
    struct snapshot_bytes bytes;
};

/* The GPUs at one stop. They ran between one sample and the next. */
struct snapshot_sample {
    int64_t time;
    int64_t ran; /* for how long they were left to run since the one before; 0 when unknown */
    VECTOR(struct snapshot_warp) warps; /* by device, SM and slot */
    VECTOR(uint64_t) lane_pcs;
    VECTOR(struct snapshot_probe) probes;
    VECTOR(struct snapshot_memory) memory;
};

struct snapshot_fault {
    uint32_t device;
    uint32_t sm;
    uint32_t code; /* a CUDBGException_t */
    char *name;    /* such as "illegal address" */
    uint64_t pc;   /* of the faulting instruction; 0 when unknown */
    uint32_t warp; /* index into the first sample's warps; SNAPSHOT_NONE when it has exited */
    uint32_t lane;
};

/* Whose code a frame runs; snapshot/origin.h decides. A greater one is of more interest. */
enum snapshot_origin {
    SNAPSHOT_ORIGIN_LIBRARY,
    SNAPSHOT_ORIGIN_GENERATED, /* such as torch.compile's output, or "<string>" */
    SNAPSHOT_ORIGIN_USER,
};

/* One call on a host thread's stack. */
struct snapshot_frame {
    bool python; /* otherwise native */
    enum snapshot_origin origin;
    char *function;   /* mangled; NULL for native code that has no symbol */
    char *file;       /* the source; native code has one only if it is the user's, built with -g */
    uint32_t line;    /* 0 when unknown */
    char *object;     /* native: the program or library */
    uint64_t offset;  /* native: from the object's first byte to within the instruction */
    bool entry;       /* Python: native code called it */
    bool backward;    /* a launch's: autograd made it, and this line made the last one before */
    uint32_t skipped; /* how many frames are left out between this one and the one before */
};

struct snapshot_launch {
    uint64_t sequence; /* from 1, within its thread */
    int64_t time;
    uint32_t thread;
    char *call;      /* "cuLaunchKernel", "cuGraphLaunch", ... */
    char *kernel;    /* mangled; NULL for a graph */
    uint64_t handle; /* the CUfunction, CUkernel or CUgraphExec */
    uint64_t stream;
    struct dim3 grid;
    struct dim3 block;
    uint32_t shared_bytes;      /* dynamic */
    bool finished;              /* known to have run; false means queued, running or not known */
    bool suspect;               /* it can have caused the sticky error */
    bool conditional;           /* a graph with a conditional node, which may loop */
    uint32_t stream_id;         /* see snapshot_stream */
    VECTOR(char *) stack;       /* "function+0x1c (object+0x4711)", innermost first; often empty */
    struct snapshot_frame site; /* the Python line that made it; `function` is NULL for none */
};

/* A host thread inside a CUDA call. */
struct snapshot_call {
    uint32_t thread;
    char *thread_name;
    char *call;
    int64_t since;
    uint64_t stream;            /* 0 when the call names none */
    uint64_t event;             /* likewise */
    bool held;                  /* by pacing; otherwise it is inside the driver */
    uint32_t stream_id;         /* of the stream that it waits for, or 0 */
    uint64_t waits_for_context; /* if the call cannot return before all its work ends; or 0 */
};

/* Default streams share their handles. An id of 0, as in older snapshots, matches any. */
static inline bool same_stream(uint64_t handle, uint32_t id, uint64_t other, uint32_t other_id)
{
    return id && other_id ? id == other_id : handle == other;
}

/* A stream with work that is not known to have finished. */
struct snapshot_stream {
    uint64_t handle; /* 1 is the legacy default stream, 2 a per-thread one */
    uint64_t context;
    uint64_t unfinished; /* an upper bound on queued calls */
    int64_t progress;    /* when it was last seen to move, or became busy */
    bool confirmed_busy; /* the driver said so during this capture */
    bool moved;          /* some of its work finished while the agent watched */
    bool only_events;    /* all that is unfinished are records of events, and waits for them */
    uint32_t id;         /* tells apart default streams, which share a handle; 0 when unknown */
    uint32_t device;     /* means nothing without an `id` */
};

enum snapshot_wait_kind {
    SNAPSHOT_WAIT_VALUE,    /* cuStreamWaitValue32/64, alone or in a batch */
    SNAPSHOT_WAIT_EVENT,    /* cuStreamWaitEvent */
    SNAPSHOT_WAIT_CALLBACK, /* a host function that has not returned */
    SNAPSHOT_WAIT_SEMAPHORE,
};

/* A queued operation that makes a stream wait, and is not known to have finished. Oldest first. */
struct snapshot_wait {
    enum snapshot_wait_kind kind;
    char *call;
    int64_t time;
    uint32_t thread;
    uint64_t stream;
    uint64_t address; /* of the word, the event or the host function */
    uint32_t width;   /* value: 4 or 8 bytes */
    uint32_t flags;   /* value: CUstreamWaitValue_flags */
    uint64_t wanted;
    bool current_known;
    uint64_t current;
    uint64_t source_stream;  /* event: where it was recorded; 0 when unknown */
    uint32_t running_thread; /* callback: the thread inside it; 0 when it has not started */
    char *symbol;            /* callback: its name, when known */
    uint32_t stream_id;      /* see snapshot_stream */
    uint32_t source_id;
    bool in_graph; /* a node of the graph that `call` launched, which may have passed it */
};

/* An allocation that holds an address which the snapshot mentions. */
struct snapshot_allocation {
    uint64_t address;
    uint64_t size;
    char *call;
};

/* How often the process has launched one collective kernel, directly or through a graph. */
struct snapshot_collective {
    char *kernel; /* mangled */
    uint64_t launches;
};

/* What a communicator's member has called with one of the others. */
struct snapshot_peer {
    uint32_t rank; /* within the communicator */
    uint64_t sends;
    uint64_t receives;
};

struct snapshot_communicator {
    uint64_t id; /* the same on all its members */
    char *name;
    uint32_t rank;        /* this process's, within it */
    uint32_t size;        /* 0 before NCCL 2.27 */
    uint64_t collectives; /* called so far */
    bool closed;          /* destroyed or aborted */
    VECTOR(struct snapshot_peer) peers;
};

enum snapshot_operation_kind {
    SNAPSHOT_OPERATION_OTHER,
    SNAPSHOT_OPERATION_ALL_REDUCE,
    SNAPSHOT_OPERATION_ALL_GATHER,
    SNAPSHOT_OPERATION_REDUCE_SCATTER,
    SNAPSHOT_OPERATION_BROADCAST,
    SNAPSHOT_OPERATION_REDUCE,
    SNAPSHOT_OPERATION_ALL_TO_ALL, /* these three are mostly told as sends and receives */
    SNAPSHOT_OPERATION_GATHER,
    SNAPSHOT_OPERATION_SCATTER,
    SNAPSHOT_OPERATION_SEND,
    SNAPSHOT_OPERATION_RECEIVE,
};

enum snapshot_element {
    SNAPSHOT_ELEMENT_OTHER,
    SNAPSHOT_ELEMENT_FLOAT32,
    SNAPSHOT_ELEMENT_BFLOAT16,
    SNAPSHOT_ELEMENT_FLOAT16,
    SNAPSHOT_ELEMENT_INT8,
    SNAPSHOT_ELEMENT_UINT8,
    SNAPSHOT_ELEMENT_INT32,
    SNAPSHOT_ELEMENT_UINT32,
    SNAPSHOT_ELEMENT_INT64,
    SNAPSHOT_ELEMENT_UINT64,
    SNAPSHOT_ELEMENT_FLOAT64,
    SNAPSHOT_ELEMENT_FLOAT8E4M3,
    SNAPSHOT_ELEMENT_FLOAT8E5M2,
};

enum snapshot_state {
    SNAPSHOT_STATE_DONE,
    SNAPSHOT_STATE_CALLED,  /* NCCL has not launched it, as while it connects to the peers */
    SNAPSHOT_STATE_QUEUED,  /* it may also be running, or have finished */
    SNAPSHOT_STATE_RUNNING, /* its stream stands at it, or at an operation right after it */
};

/* What the process has done before the operations that the snapshot has. */
enum snapshot_precedent {
    SNAPSHOT_PRECEDENT_NONE,
    SNAPSHOT_PRECEDENT_CALL, /* it has made this call right after the one that comes before it here
                              */
    SNAPSHOT_PRECEDENT_SIZE, /* and with this count and type */
};

struct snapshot_operation {
    uint32_t communicator; /* index into communicators */
    enum snapshot_operation_kind kind;
    enum snapshot_element element;
    enum snapshot_state state;
    enum snapshot_precedent precedent;
    /* From 1: among the communicator's collectives, or the sends to or receives from the peer. */
    uint64_t sequence;
    uint64_t count;
    uint32_t peer; /* or root, within the communicator; SNAPSHOT_NONE for none or unknown */
    uint32_t site; /* index into sites, or SNAPSHOT_NONE */
    int64_t time;
    uint64_t stream;
    uint32_t batch;       /* the same for those of one group, which run together */
    uint32_t follows;     /* index of the newest unfinished one that must end first, or none */
    bool behind_own_work; /* work that is not NCCL's, and not known to have run, comes first */
    bool replayed;        /* by a graph */
};

typedef VECTOR(struct snapshot_frame) frame_list;

struct snapshot_nccl {
    bool counted; /* every operation was recorded; otherwise `operations` is empty */
    VECTOR(struct snapshot_communicator) communicators;
    VECTOR(struct snapshot_operation) operations; /* unfinished and recent ones, oldest first */
    frame_list sites;
};

enum snapshot_activity {
    SNAPSHOT_ACTIVITY_UNKNOWN, /* not running, and the kernel says no more */
    SNAPSHOT_ACTIVITY_RUNNING, /* which includes spinning inside CUDA: see `calls` */
    SNAPSHOT_ACTIVITY_STOPPED, /* by a signal or a debugger */
    SNAPSHOT_ACTIVITY_ENDED,   /* a zombie */
    SNAPSHOT_ACTIVITY_SLEEP,
    SNAPSHOT_ACTIVITY_READ, /* these seven have `files` */
    SNAPSHOT_ACTIVITY_WRITE,
    SNAPSHOT_ACTIVITY_POLL,
    SNAPSHOT_ACTIVITY_ACCEPT,
    SNAPSHOT_ACTIVITY_CONNECT,
    SNAPSHOT_ACTIVITY_OPEN,
    SNAPSHOT_ACTIVITY_FILE_LOCK,
    SNAPSHOT_ACTIVITY_CHILD,       /* `target` is the process */
    SNAPSHOT_ACTIVITY_MUTEX,       /* `target` owns it, and may have ended or be the parent's */
    SNAPSHOT_ACTIVITY_JOIN,        /* `target` is the thread; pthread_join or Python's */
    SNAPSHOT_ACTIVITY_GIL,         /* `target` holds it */
    SNAPSHOT_ACTIVITY_PYTHON_LOCK, /* also an event, queue or condition; they have no owner */
    SNAPSHOT_ACTIVITY_FUTEX,       /* any other, such as a condition variable */
    SNAPSHOT_ACTIVITY_PAGE_FAULT,  /* as on a mapped file; `files` is empty */
    SNAPSHOT_ACTIVITY_SYSTEM_CALL, /* any other */
};

enum snapshot_file_kind {
    SNAPSHOT_FILE_PATH, /* a file, a device or a named pipe */
    SNAPSHOT_FILE_PIPE,
    SNAPSHOT_FILE_SOCKET,
    SNAPSHOT_FILE_OTHER, /* such as an eventfd */
};

/* Something that a thread waits on. */
struct snapshot_file {
    enum snapshot_file_kind kind;
    uint32_t descriptor; /* SNAPSHOT_NONE while it is being opened */
    char *name;          /* a path, "pipe:[4711]", "socket:[4711]", ... */
    char *address;       /* "10.0.0.7:29500" or a path: a socket's peer, or where it listens */
};

/* How much of a thread's native stack its frames have. */
enum snapshot_unwinding {
    SNAPSHOT_UNWINDING_NONE,
    SNAPSHOT_UNWINDING_PARTIAL,  /* the inner part */
    SNAPSHOT_UNWINDING_INFERRED, /* all, from a frame pointer that was searched for */
    SNAPSHOT_UNWINDING_WHOLE,
};

/* A host thread of the job, or of one of its `children`. */
struct snapshot_thread {
    uint32_t id;
    uint32_t process;
    char *name;
    enum snapshot_activity activity;
    char *system_call;    /* "read", or the number of a rare one; NULL outside any */
    bool timed;           /* a sleep, poll or futex that will time out */
    bool uninterruptible; /* state D, as on a disk or a network file system */
    bool steady;          /* on a futex, and it did not wake while its process was read */
    bool shared;          /* another process can wake it from the futex */
    uint64_t address;     /* of the futex */
    uint32_t target;      /* 0 when unknown, or any */
    VECTOR(struct snapshot_file) files;
    bool holds_gil;
    bool moving; /* it ran Python meanwhile: `frames` has the outer ones, which stayed */
    enum snapshot_unwinding unwinding;
    VECTOR(struct snapshot_frame) frames; /* innermost first */
};

/* A descendant with no agent of its own, such as a data loader's worker. */
struct snapshot_child {
    uint32_t pid;
    uint32_t parent;
    char *command;
};

/* A native stack that is still to be unwound. Words that point neither into code nor into the copy
 * are zeroed. No report has it. */
struct snapshot_stack_copy {
    uint32_t thread;
    uint64_t pc; /* within the instruction */
    uint64_t stack_pointer;
    uint64_t frame_pointer;      /* 0 when unknown */
    struct snapshot_bytes bytes; /* from the stack pointer on */
};

/* A program or library that a stack copy points into. */
struct snapshot_object {
    uint32_t process;
    char *path;
    char *identity;   /* see snapshot/identity.h */
    uint64_t start;   /* of its ELF header */
    uint64_t end;     /* of its code */
    bool interpreter; /* it is Python itself */
};

/* How far the agent went. Only the first uses the debugger. */
enum snapshot_look {
    SNAPSHOT_LOOK_GPU,        /* there are samples, or `unavailable` says what went wrong */
    SNAPSHOT_LOOK_MOVING,     /* work was seen to finish, so nothing called for an attach */
    SNAPSHOT_LOOK_IDLE,       /* no work was in flight */
    SNAPSHOT_LOOK_REFUSED,    /* the attach rule said no, and `unavailable` says why */
    SNAPSHOT_LOOK_COLLECTIVE, /* it stands with NCCL's operations unfinished, so other ranks tell
                                 more */
};

/* Whether the process is known to have ended, and how. */
enum snapshot_end {
    SNAPSHOT_END_NONE,
    SNAPSHOT_END_KILLED, /* without a word, as by a signal or the OOM killer */
    SNAPSHOT_END_EXIT,   /* with `exit_status` */
    SNAPSHOT_END_ABORT,
};

struct snapshot {
    uint32_t pid;
    bool ranked; /* a launcher set the next three; the sizes may still be 0 */
    uint32_t rank;
    uint32_t world_size;
    uint32_t local_size; /* how many of the job's ranks its node has */
    char *host;
    char *command;
    char *trigger;   /* "request", "watchdog", "signal", "breakpoint", "fault", "core", ... */
    char *gathering; /* names the `dump --all` that saved it */
    char *agent_version;
    char *api_version; /* of the debugger API, such as "13.0.163" */
    int64_t time;
    int64_t started;   /* when the agent did; 0 when unknown */
    int64_t paused;    /* how long the capture kept the GPU stopped */
    char *unavailable; /* why the GPU could not be read; NULL when it was */
    enum snapshot_look look;
    int64_t watched;           /* how long the host look watched the streams */
    uint32_t releasing_thread; /* refused: one that could still queue work; 0 when none is named */
    char *python_stacks;
    VECTOR(char *) notes; /* what is missing or cut short, a sentence each */

    /* From a record's file (docs/records.md). Times are 0 when unknown. */
    enum snapshot_end ended;
    uint32_t exit_status;
    char *sticky_error;  /* such as "CUDA_ERROR_ILLEGAL_ADDRESS" */
    int64_t last_alive;  /* it ended within about a second of this */
    int64_t still_since; /* no work was added or finished from then on */
    int64_t stacks_time; /* when `threads` were read, if that was before `time` */
    uint64_t stall_work; /* of a stall snapshot: record_work() when it was taken */

    VECTOR(struct snapshot_device) devices;
    VECTOR(struct snapshot_image) images;
    VECTOR(struct snapshot_kernel) kernels;
    VECTOR(struct snapshot_sample) samples; /* the first is the one that reports describe */
    VECTOR(struct snapshot_fault) faults;

    VECTOR(struct snapshot_launch) launches; /* oldest first */
    VECTOR(struct snapshot_call) calls;
    VECTOR(struct snapshot_stream) streams;
    VECTOR(struct snapshot_wait) waits;
    VECTOR(struct snapshot_allocation) allocations;
    VECTOR(struct snapshot_collective) collectives;
    struct snapshot_nccl nccl;

    VECTOR(struct snapshot_thread) threads; /* by process, this one first */
    VECTOR(struct snapshot_child) children;
    VECTOR(struct snapshot_stack_copy) stack_copies;
    VECTOR(struct snapshot_object) objects;
};

void snapshot_deinit(struct snapshot *snapshot);

/* Adds a note unless the same one is there. Out of memory, it is dropped. */
void snapshot_note(struct snapshot *snapshot, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The device with the debugger API's number `index`, or NULL. */
const struct snapshot_device *snapshot_device(const struct snapshot *snapshot, uint32_t index);

/* The driver gives a cooperative launch a grid of one block. The kernel's own copy of its
 * dimensions, which follows the block's, is right: this takes that. */
void snapshot_correct_grids(struct snapshot *snapshot);

/* The host thread with that id, or NULL. */
struct snapshot_thread *snapshot_thread(const struct snapshot *snapshot, uint32_t id);

void snapshot_frame_deinit(struct snapshot_frame *frame);

static inline bool warps_share_block(const struct snapshot_warp *a, const struct snapshot_warp *b)
{
    return a->kernel == b->kernel && dim3_equal(a->block, b->block);
}

static inline uint64_t snapshot_lane_pc(const struct snapshot_sample *sample,
                                        const struct snapshot_warp *warp, uint32_t lane)
{
    return warp->lane_pcs == SNAPSHOT_NONE ? warp->pc
                                           : sample->lane_pcs.items[warp->lane_pcs + lane];
}

/* The mask of the warp's valid lanes that are at `pc`. */
static inline uint32_t snapshot_lanes_at(const struct snapshot_sample *sample,
                                         const struct snapshot_warp *warp, uint64_t pc)
{
    uint32_t lanes = 0;
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        lanes |= (uint32_t)(snapshot_lane_pc(sample, warp, lane) == pc) << lane;
    return lanes & warp->valid_lanes;
}

/* Copies captured memory as `warp` (an index) and `lane` see it; false when it was not captured.
 * Shared memory read through any warp of the same block serves. */
bool snapshot_read_memory(const struct snapshot_sample *sample, enum snapshot_space space,
                          uint32_t warp, uint32_t lane, uint64_t address, void *out, size_t size);
