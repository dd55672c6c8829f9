/* The stand-in's state. One lock guards all of it: every entry point takes it, and everything
 * declared in the stand-in's other headers expects it held. Objects are never freed, so a stale
 * handle is recognized rather than followed. */
#pragma once

#include <pthread.h>

#include "base/scope.h"
#include "base/vector.h"
#include "tests/standin/cuda_types.h"
#include "tests/standin/standin.h"

enum {
    DEVICE_LIMIT = 8,
    SM_COUNT = 132,
    WARPS_PER_SM = 64,
    BLOCKS_PER_SM = 32,
    CHANNEL_LIMIT = 8, /* hardware queues of one engine, which a context's streams share */
    PARAMETER_OFFSET = 0x210,
    INSTRUCTION_SIZE = 16,
};

#define DEVICE_NAME "NVIDIA H100 80GB HBM3"

enum object_kind {
    OBJECT_CONTEXT,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_KERNEL,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_GRAPH,
    OBJECT_GREEN,
    OBJECT_KIND_COUNT,
};

/* The first member of everything that a handle points to. */
struct object {
    enum object_kind kind;
    bool destroyed;
};

enum engine {
    ENGINE_COMPUTE,
    ENGINE_UPLOAD,
    ENGINE_DOWNLOAD,
    ENGINE_COUNT,
};

/* A hardware queue. */
struct channel {
    const struct stream *owner; /* the last to use it */
    uint64_t last_use;
    uint32_t entries; /* unfinished */
    uint32_t started; /* of those; they take no room any more */
    uint64_t bytes;
    uint64_t turns_given; /* to entries that hold up those behind them until they start */
    uint64_t turns_taken;
};

struct context {
    struct object object;
    uint32_t device;
    uint64_t id;
    enum status sticky_error;
    bool debugged; /* a debugger has seen it */
    struct stream *legacy_stream;
    struct channel channels[ENGINE_COUNT][CHANNEL_LIMIT];
};

struct green {
    struct object object;
    struct context *primary;
    struct context view; /* only its address matters: the CUcontext that stands for this one */
};

struct module {
    struct object object;
    struct context *context;
    struct image *image;
    bool system; /* the driver's own */
};

/* A CUfunction, or with OBJECT_KERNEL a CUkernel. */
struct function {
    struct object object;
    struct module *module;
    struct routine *routine;
};

struct device {
    struct context *primary;
    uint32_t primary_users;
    bool suspended;
    bool halted;      /* by a breakpoint or an exception, and not by a call */
    bool deaf;        /* to breakpoints */
    bool batch_spent; /* it was listed or stepped since it last ran */
    uint64_t grids_started;
    VECTOR(struct grid *) grids;
    VECTOR(uint64_t) breakpoints;
    enum standin_fault fault; /* one that only a debugger knows of */
    uint32_t fault_sm;
    uint64_t fault_pc;
};

struct model {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool initialized;
    bool exiting;
    bool forked;
    uint32_t device_count;
    uint32_t pci_device;
    uint32_t pci_domain; /* not 0: the first GPU's, and the GPUs share a bus number */
    struct device devices[DEVICE_LIMIT];
    VECTOR(void *) objects[OBJECT_KIND_COUNT];
    bool launch_blocking;
    uint64_t attaches;
    uint64_t operations_queued;
    uint64_t waiting_threads;
    uint64_t blocked_threads;
    uint64_t finished_kernels;
    uint64_t separated_launches;
};

extern struct model model;

/* Declares `item` as each live object of a kind in turn. The body may wait or make objects. */
#define model_each(type, item, kind)                                                        \
    for (size_t item##_index = 0; item##_index < model.objects[kind].count; item##_index++) \
        for (type *item = model.objects[kind].items[item##_index];                          \
             (item) && !(item)->object.destroyed; (item) = NULL)

void *model_create(enum object_kind kind, size_t size);
bool model_is(const void *handle, enum object_kind kind);

/* The calling thread's id. */
uint32_t model_thread(void);

/* Releases the lock until something changes. */
void model_wait(void);
void model_changed(void);

/* Starts a detached thread with every signal blocked, as the driver's are. */
void model_spawn(void *(*body)(void *), void *argument);

/* The caller did what would hang, crash or corrupt a real job: says so and aborts. */
_Noreturn void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Aborts when an allocation failed. */
#define must(result)                           \
    ({                                         \
        __typeof__(result) result_ = (result); \
        if (!result_)                          \
            misuse("out of memory");           \
        result_;                               \
    })
