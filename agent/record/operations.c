#include "agent/record/operations.h"

#include "agent/record/captures.h"
#include "base/scope.h"

#define CAPTURED (UINT64_C(1) << 63) /* in a ticket, with the captured operation's index */

/* Called, and not launched yet. */
struct call_entry {
    uint64_t number;
    word handle;
    uint64_t position;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VECTOR(struct call_entry) called;
static atomic_uint batches;

/* The operations of the latest launch. A large group takes several kernels, and ends with the last.
 */
static struct {
    VECTOR(uint64_t) numbers;
    record_offset stream;
} latest;

static struct record_operation *entry_at(uint64_t number)
{
    struct record_operation *entry = &communicators_record->operations[number % RECORD_OPERATIONS];
    return entry->number == number ? entry : NULL;
}

static void place(uint64_t number, record_offset stream, uint64_t position)
{
    struct record_operation *entry = entry_at(number);
    if (!stream)
        communicators_lose_count();
    if (entry) {
        store_note(&entry->stream, stream);
        store_note(&entry->position, position);
    }
}

static uint64_t add(const struct operation *operation, const struct record_launch *launch)
{
    struct record_nccl *nccl = communicators_record;
    uint64_t number = nccl->written + 1;
    struct record_operation *entry = &nccl->operations[number % RECORD_OPERATIONS];
    store_note(&entry->number, 0);
    store_note(&entry->sequence,
               communicator_count(operation->communicator, operation->kind, operation->peer, 1));
    store_note(&entry->count, operation->count);
    store_note(&entry->time, operation->time);
    store_note(&entry->position, launch ? launch->position : 0);
    store_note(&entry->stream, launch ? launch->stream : 0);
    store_note(&entry->communicator, store_offset(operation->communicator));
    store_note(&entry->site, operation->site);
    store_note(&entry->peer, operation->peer);
    store_note(&entry->batch, operation->batch);
    store_note(&entry->kind, (uint8_t)operation->kind);
    store_note(&entry->element, (uint8_t)operation->element);
    store_note(&entry->replayed, launch && !launch->kernel);
    store_note(&entry->number, number);
    store_note(&nccl->written, number);
    return number;
}

struct record_communicator *operations_open(uint64_t id, uint32_t rank, uint32_t size,
                                            const char *name)
{
    LOCKED(&lock);
    return communicator_find(id, rank, size, name);
}

void operations_close(struct record_communicator *communicator)
{
    LOCKED(&lock);
    communicator->closed = true;
    size_t kept = 0;
    vector_each (call, &called) {
        const struct record_operation *entry = entry_at(call->number);
        if (entry && entry->communicator != store_offset(communicator))
            called.items[kept++] = *call;
    }
    called.count = kept;
}

uint32_t operations_new_batch(void)
{
    return ++batches;
}

operation_ticket operations_call(const struct operation *operation, word handle, uint64_t position)
{
    LOCKED(&lock);
    uint64_t number = add(operation, NULL);
    if (called.count == RECORD_OPERATIONS ||
        !vector_append(&called, (struct call_entry){number, handle, position})) {
        communicators_lose_count();
        called.count = 0;
    }
    return number;
}

operation_ticket operations_capture(const struct operation *operation, word handle)
{
    int status = 0;
    uint64_t id = 0;
    word graph = 0;
    driver.stream_capture(handle, &status, &id, &graph, NULL, NULL);
    LOCKED(&lock);
    uint32_t index = graph ? captures_add(graph, id, operation) : SNAPSHOT_NONE;
    if (index == SNAPSHOT_NONE)
        communicators_lose_count();
    return CAPTURED | index;
}

void operations_add(const struct operation *operation, const struct record_launch *launch)
{
    LOCKED(&lock);
    add(operation, launch);
}

void operations_set_peer(operation_ticket ticket, uint32_t peer)
{
    LOCKED(&lock);
    struct captured *captured = ticket & CAPTURED ? captures_at((uint32_t)ticket) : NULL;
    struct record_operation *entry = ticket & CAPTURED ? NULL : entry_at(ticket);
    if (captured && captured->operation.peer == SNAPSHOT_NONE) {
        struct operation *operation = &captured->operation;
        operation->peer = peer;
        communicator_count(operation->communicator, operation->kind, peer, captured->replays);
    } else if (entry && entry->peer == SNAPSHOT_NONE) {
        void *communicator = (char *)store + entry->communicator;
        store_note(&entry->peer, peer);
        store_note(&entry->sequence, communicator_count(communicator, entry->kind, peer, 1));
    }
}

static void replay(const struct record_launch *launch)
{
    uint32_t captured_batch = 0;
    uint32_t batch = 0;
    for (struct captured *captured = captures_first(launch->handle); captured;
         captured = captures_at(captured->next)) {
        struct operation operation = captured->operation;
        batch = operation.batch == captured_batch ? batch : operations_new_batch();
        captured_batch = operation.batch;
        operation.batch = batch;
        operation.time = launch->time;
        captured->replays++;
        add(&operation, launch);
    }
}

static bool is_same_stream(word a, word b)
{
    return a == b || MAXIMUM(a, b) <= DRIVER_STREAM_PER_THREAD;
}

/* A group's operations on one communicator all run in the stream of the first. */
void operations_launch(const struct record_launch *launch)
{
    LOCKED(&lock);
    if (!launch->kernel) {
        replay(launch);
        return;
    }
    record_offset communicator = 0;
    size_t kept = 0;
    vector_each (call, &called) {
        const struct record_operation *entry = entry_at(call->number);
        if (!entry)
            continue;
        if (!is_same_stream(call->handle, launch->stream_handle) &&
            entry->communicator != communicator) {
            called.items[kept++] = *call;
            continue;
        }
        if (!communicator)
            latest.numbers.count = 0;
        communicator = entry->communicator;
        latest.stream = launch->stream;
        (void)vector_append(&latest.numbers, call->number);
    }
    called.count = kept;
    for (size_t i = 0; latest.stream == launch->stream && i < latest.numbers.count; i++)
        place(latest.numbers.items[i], launch->stream, launch->position);
}

void operations_end_batch(uint32_t batch, const struct record_stream *stream)
{
    LOCKED(&lock);
    size_t kept = 0;
    vector_each (call, &called) {
        const struct record_operation *entry = entry_at(call->number);
        if (entry && entry->batch == batch && stream->submitted > call->position)
            place(call->number, store_offset(stream), stream->submitted);
        else
            called.items[kept++] = *call;
    }
    called.count = kept;
}

bool operations_instantiate(word executable, word graph, bool has_nccl_kernels)
{
    LOCKED(&lock);
    bool found = has_nccl_kernels && captures_instantiate(executable, graph);
    if (has_nccl_kernels && !found)
        communicators_lose_count();
    return found;
}

void operations_forget_graph(word executable)
{
    LOCKED(&lock);
    captures_forget(executable);
}
