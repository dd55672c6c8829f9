#include "agent/hooks/nccl_plugin.h"

#include <errno.h>
#include <string.h>

#include "agent/hooks/agent.h"
#include "agent/hooks/nccl_interface.h"
#include "agent/queue/markers.h"
#include "agent/record/operations.h"
#include "agent/stacks/launch_site.h"
#include "base/clock.h"
#include "base/scope.h"
#include "snapshot/operation.h"

/* A marker takes 2 us, so these cost a thread at most 0.4% of its time. */
#define MARKER_INTERVAL (500 * MICROSECOND)
#define MARKER_BURST (64 * MARKER_INTERVAL)

enum {
    PENDING_MARKER_LIMIT = MARKER_LIMIT / 4, /* the rest are for pacing */
    NAME_CACHE_SIZE = 2,
};

static THREAD_LOCAL struct {
    struct operation shared; /* the batch, line and time of the open group; `batch` 0 for none */
    struct stream *stream;   /* of its last operation */
    bool is_launched;
    const char *names[NAME_CACHE_SIZE]; /* NCCL's are literals */
    uint32_t values[NAME_CACHE_SIZE];
} group;

/* Before version 5, operations are told after the launch of their kernel. */
static atomic_bool told_late;
static THREAD_LOCAL struct {
    uint64_t position;
    record_offset stream;
    record_offset kernel;
} launched;

static void restore_errno(const int *saved)
{
    errno = *saved;
}

#define KEEPING_ERRNO SCOPED(restore_errno) int saved_errno_ = errno

static struct operation describe(struct record_communicator *communicator, const char *function,
                                 const char *type, size_t count, int peer)
{
    if (function != group.names[0])
        group.values[0] = operation_kind_named(group.names[0] = function);
    if (type != group.names[1])
        group.values[1] = operation_element_named(group.names[1] = type);
    struct operation operation = group.shared;
    operation.communicator = communicator;
    operation.kind = group.values[0];
    operation.element = group.values[1];
    operation.count = count;
    bool has_peer = operation_is_transfer(operation.kind) || operation_has_root(operation.kind);
    operation.peer = has_peer && peer >= 0 ? (uint32_t)peer : SNAPSHOT_NONE;
    return operation;
}

static void begin_group(record_offset site, int64_t time)
{
    group.shared = (struct operation){.batch = operations_new_batch(), .site = site, .time = time};
    group.stream = NULL;
    group.is_launched = false;
}

static operation_ticket add_call(const struct operation *operation, void *stream, bool captured)
{
    word handle = stream ? (word)stream : DRIVER_STREAM_LEGACY;
    if (captured)
        return operations_capture(operation, handle);
    const struct thread *thread = thread_current();
    group.stream = thread ? stream_find(thread, handle, true) : NULL;
    return operations_call(operation, handle, group.stream ? group.stream->record->submitted : 0);
}

static int start_v5(void *context, void **handle, void *argument)
{
    const struct nccl_event_v5 *event = argument;
    struct record_communicator *communicator = context;
    *handle = NULL;
    if (!communicator || !agent_is_active())
        return 0;
    KEEPING_ERRNO;
    bool is_call =
        event->type == NCCL_EVENT_COLLECTIVE_CALL || event->type == NCCL_EVENT_TRANSFER_CALL;
    if (event->type == NCCL_EVENT_GROUP_CALL ||
        (is_call && (!group.shared.batch || group.is_launched)))
        begin_group(launch_site(), clock_now());
    if (event->type == NCCL_EVENT_GROUP_CALL) {
        *handle = &group;
    } else if (event->type == NCCL_EVENT_COLLECTIVE_CALL) {
        const struct nccl_collective_call *call = &event->collective_call;
        struct operation operation =
            describe(communicator, call->function, call->type, call->count, call->root);
        add_call(&operation, call->stream, call->captured);
    } else if (event->type == NCCL_EVENT_TRANSFER_CALL) {
        /* The peer is told only at the launch, which first waits for it to connect. */
        const struct nccl_transfer_call *call = &event->transfer_call;
        struct operation operation =
            describe(communicator, call->function, call->type, call->count, -1);
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        *handle = (void *)add_call(&operation, call->stream, call->captured);
    } else if (event->type == NCCL_EVENT_TRANSFER && event->parent && event->transfer.peer >= 0) {
        operations_set_peer((operation_ticket)event->parent, (uint32_t)event->transfer.peer);
    }
    return 0;
}

static int stop(void *handle)
{
    if (handle != &group || !agent_is_active())
        return 0;
    if (group.stream && !group.is_launched)
        operations_end_batch(group.shared.batch, group.stream->record);
    group.shared.batch = 0;
    return 0;
}

/* For a graph, or when launches block, this comes on a thread of the driver's, on some ranks. */
static void add_launched(struct record_communicator *communicator, uint8_t type, const void *body)
{
    const struct nccl_collective *collective = body;
    const struct nccl_transfer *transfer = body;
    if (!communicator || !launched.stream) {
        communicators_lose_count();
        return;
    }
    struct operation operation =
        type == NCCL_EVENT_COLLECTIVE
            ? describe(communicator, collective->function, collective->type, collective->count,
                       collective->root)
            : describe(communicator, transfer->function, transfer->type, transfer->count,
                       transfer->peer);
    operations_add(&operation, &(struct record_launch){.position = launched.position,
                                                       .stream = launched.stream,
                                                       .kernel = launched.kernel});
}

static bool is_operation(uint8_t type)
{
    return (type == NCCL_EVENT_COLLECTIVE || type == NCCL_EVENT_TRANSFER) && agent_is_active();
}

/* Before version 5, NCCL tells the operations only of a group that has been given a handle. */
static void *handle_for(uint8_t type)
{
    return type == NCCL_EVENT_GROUP ? &told_late : NULL;
}

static int start_v4(void *context, void **handle, void *argument)
{
    const struct nccl_event_v4 *event = argument;
    KEEPING_ERRNO;
    *handle = handle_for(event->type);
    if (is_operation(event->type))
        add_launched(context, event->type, &event->collective);
    return 0;
}

static int start_v2(void *context, void **handle, void *argument)
{
    const struct nccl_event_v2 *event = argument;
    KEEPING_ERRNO;
    (void)context;
    *handle = handle_for(event->type);
    if (is_operation(event->type))
        add_launched(operations_open(event->communicator, (uint32_t)event->rank, 0, NULL),
                     event->type, &event->collective);
    return 0;
}

static int open_v5(void **context, uint64_t id, int *mask, const char *name, int nodes, int size,
                   int rank, void *log)
{
    (void)nodes;
    (void)log;
    KEEPING_ERRNO;
    *context = agent_is_active() ? operations_open(id, (uint32_t)rank, (uint32_t)size, name) : NULL;
    /* NCCL's threads read it meanwhile. */
    __atomic_store_n(mask,
                     told_late ? NCCL_EVENT_COLLECTIVE | NCCL_EVENT_TRANSFER
                               : NCCL_EVENT_GROUP_CALL | NCCL_EVENT_COLLECTIVE_CALL |
                                     NCCL_EVENT_TRANSFER_CALL | NCCL_EVENT_TRANSFER,
                     __ATOMIC_RELAXED);
    return 0;
}

static int open_v4(void **context, int *mask, const char *name, uint64_t id, int nodes, int size,
                   int rank, void *log)
{
    told_late = true;
    return open_v5(context, id, mask, name, nodes, size, rank, log);
}

static int open_v2(void **context, int *mask)
{
    told_late = true;
    *context = NULL;
    __atomic_store_n(mask, NCCL_EVENT_COLLECTIVE | NCCL_EVENT_TRANSFER, __ATOMIC_RELAXED);
    return 0;
}

static int change(void *handle, int state, void *arguments)
{
    (void)handle;
    (void)state;
    (void)arguments;
    return 0;
}

static int close_communicator(void *context)
{
    if (context && agent_is_active())
        operations_close(context);
    return 0;
}

void *nccl_plugin_named(const char *symbol)
{
    static struct nccl_plugin v2 = {"warpspy", {.v2 = open_v2}, start_v2,
                                    stop,      change,          close_communicator};
    static struct nccl_plugin v4 = {"warpspy", {.v4 = open_v4}, start_v4,
                                    stop,      change,          close_communicator};
    static struct nccl_plugin v5 = {"warpspy", {.v5 = open_v5}, start_v5,
                                    stop,      change,          close_communicator};
    if (strcmp(symbol, "ncclProfiler_v2") == 0 || strcmp(symbol, "ncclProfiler_v3") == 0)
        return &v2;
    if (strcmp(symbol, "ncclProfiler_v4") == 0)
        return &v4;
    return strcmp(symbol, "ncclProfiler_v5") == 0 ? &v5 : NULL;
}

/* A marker between the program's own kernels and NCCL's tells which of them a stream stands at. */
void nccl_before_kernel(struct thread *thread, word handle)
{
    static THREAD_LOCAL uint64_t nccl_launches;
    static THREAD_LOCAL int64_t time_used;
    static _Atomic uint64_t own_launches_marked[WORD_COUNT];
    uint64_t own_launches = thread->launches - nccl_launches++;
    int64_t now = thread->record->since;
    struct stream *stream =
        communicators_record && time_used < now ? stream_find(thread, handle, false) : NULL;
    if (!stream || !stream->word || own_launches_marked[stream->index] == own_launches ||
        marker_pending(stream, PENDING_MARKER_LIMIT))
        return;
    store_note(&own_launches_marked[stream->index], own_launches);
    time_used = MAXIMUM(time_used, now - MARKER_BURST) + MARKER_INTERVAL;
    store_note(&stream->marker_due, 0);
}

void nccl_launching(const struct record_launch *launch)
{
    if (told_late) {
        begin_group(launch->site, launch->time);
        launched = (__typeof__(launched)){launch->position, launch->stream, launch->kernel};
    } else if (communicators_record) {
        group.is_launched = true;
        operations_launch(launch);
    }
}
