#include "tests/ranks/synthetic.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/scope.h"
#include "snapshot/operation.h"

#define NOW (1700000000 * SECOND)

enum {
    BAD_STEP = 4,
    STEPS = 7,
    STEP_LIMIT = 10, /* operations, but for more layers */
    FINISHED_KEPT = 32,
    RANKS_ON_A_HOST = 8,
    EXTRA_LINE = 11,
    LOCK_LINE = 99,
};

enum group {
    WORLD,
    TENSOR,
    DATA,
    PIPELINE,
    GROUPS,
};

struct process {
    struct snapshot_operation *operations;
    uint32_t count;
    uint32_t finished;
    uint32_t called;
    uint32_t fault; /* the index at which it is planted */
};

struct synthetic {
    struct plan plan;
    uint32_t size;
    struct process processes[];
};

static struct snapshot_communicator group_of(const struct synthetic *job, uint32_t rank,
                                             enum group group, uint32_t *stride)
{
    const struct plan *plan = &job->plan;
    const uint32_t sizes[] = {job->size, plan->tensor, plan->data, plan->stages};
    const uint32_t strides[] = {1, 1, plan->tensor, plan->tensor * plan->data};
    uint32_t own = rank / strides[group] % sizes[group];
    *stride = strides[group];
    return (struct snapshot_communicator){.id = (uint64_t)(rank - own * *stride) << 8 | (group + 1),
                                          .rank = own,
                                          .size = sizes[group]};
}

/* Its `site` is its line, and its `batch` its step. */
static uint32_t write_step(const struct synthetic *job, uint32_t rank,
                           struct snapshot_operation *step)
{
    uint32_t stride;
    uint32_t stage = group_of(job, rank, PIPELINE, &stride).rank;
    const struct {
        enum group group;
        enum snapshot_operation_kind kind;
        uint32_t peer;
    } calls[] = {
        {PIPELINE, SNAPSHOT_OPERATION_RECEIVE, stage - 1},
        {TENSOR, SNAPSHOT_OPERATION_ALL_GATHER, 0},
        {TENSOR, SNAPSHOT_OPERATION_ALL_REDUCE, 0},
        {PIPELINE, SNAPSHOT_OPERATION_SEND, stage + 1},
        {PIPELINE, SNAPSHOT_OPERATION_RECEIVE, stage + 1},
        {TENSOR, SNAPSHOT_OPERATION_REDUCE_SCATTER, 0},
        {PIPELINE, SNAPSHOT_OPERATION_SEND, stage - 1},
        {DATA, SNAPSHOT_OPERATION_ALL_REDUCE, 0},
        {WORLD, SNAPSHOT_OPERATION_ALL_REDUCE, 0},
    };
    uint32_t count = 0;
    for (uint32_t i = 0; i < COUNT_OF(calls); i++) {
        uint32_t size = group_of(job, rank, calls[i].group, &stride).size;
        bool is_transfer = calls[i].group == PIPELINE;
        /* Stages differ by design. */
        bool is_layer = calls[i].group == TENSOR && calls[i].kind == SNAPSHOT_OPERATION_ALL_REDUCE;
        for (uint32_t round = 0;
             size > 1 && calls[i].peer < size && round <= is_layer * job->plan.layers; round++)
            step[count++] = (struct snapshot_operation){
                .communicator = calls[i].group,
                .kind = calls[i].kind,
                .element = SNAPSHOT_ELEMENT_FLOAT32,
                .count = calls[i].group == WORLD ? 1 : 1024 * (is_transfer ? 1 : stage + 2),
                .peer = is_transfer ? calls[i].peer : SNAPSHOT_NONE,
                .site = i + 1};
    }
    return count;
}

static bool is_same_series(const struct snapshot_operation *a, const struct snapshot_operation *b)
{
    return a->communicator == b->communicator &&
           (a->communicator != PIPELINE || (a->kind == b->kind && a->peer == b->peer));
}

static void append(struct process *process, struct snapshot_operation operation, uint32_t step)
{
    operation.batch = step;
    operation.sequence = 1;
    for (uint32_t i = 0; i < process->count; i++)
        operation.sequence += is_same_series(&process->operations[i], &operation);
    process->operations[process->count++] = operation;
}

static void write_program(struct synthetic *job, uint32_t rank)
{
    struct process *process = &job->processes[rank];
    size_t room = STEP_LIMIT + job->plan.layers;
    SCOPED_FREE struct snapshot_operation *calls = calloc(room, sizeof *calls);
    process->operations = calloc(STEPS * room, sizeof *calls);
    uint32_t count = write_step(job, rank, calls);
    enum fault_kind fault = job->plan.fault;
    process->fault = UINT32_MAX;
    for (uint32_t i = 0; i < STEPS * count; i++) {
        struct snapshot_operation operation = calls[i % count];
        if (rank == job->plan.culprit && i == BAD_STEP * count + job->plan.place % count) {
            process->fault = process->count;
            operation.count /= fault == PLANTED_COUNT ? 2 : 1;
            operation.element =
                fault == PLANTED_TYPE ? SNAPSHOT_ELEMENT_FLOAT16 : operation.element;
            if (fault == PLANTED_SKIP)
                continue;
            if (fault == PLANTED_EXTRA)
                append(process,
                       (struct snapshot_operation){.kind = SNAPSHOT_OPERATION_ALL_GATHER,
                                                   .count = 1,
                                                   .peer = SNAPSHOT_NONE,
                                                   .site = EXTRA_LINE},
                       BAD_STEP);
        }
        append(process, operation, i / count);
    }
}

/* A host waits for its GPU at the end of each step. */
static void run_host(const struct synthetic *job, struct process *process)
{
    uint32_t end = process->finished;
    while (end < process->count &&
           process->operations[end].batch == process->operations[process->finished].batch)
        end++;
    process->called = job->plan.fault == PLANTED_LOCK ? MINIMUM(end, process->fault) : end;
}

static const struct snapshot_operation *head_of(const struct synthetic *job, uint32_t rank)
{
    const struct process *process = &job->processes[rank];
    enum fault_kind fault = job->plan.fault;
    bool stops = fault == PLANTED_NOTHING || fault >= PLANTED_KERNEL;
    return process->finished < process->called && !(stops && process->finished == process->fault)
               ? &process->operations[process->finished]
               : NULL;
}

static bool finish_head(struct synthetic *job, uint32_t rank)
{
    const struct snapshot_operation *head = head_of(job, rank);
    if (!head)
        return false;
    uint32_t stride;
    struct snapshot_communicator group = group_of(job, rank, head->communicator, &stride);
    bool is_transfer = head->communicator == PIPELINE;
    uint32_t first = is_transfer ? MINIMUM(group.rank, head->peer) : 0;
    uint32_t end = is_transfer ? first + 2 : group.size;
    if (group.rank != first)
        return false;
    for (uint32_t member = 1; member < end - first; member++) {
        const struct snapshot_operation *other = head_of(job, rank + member * stride);
        if (!other || other->communicator != head->communicator || other->count != head->count ||
            other->element != head->element || (other->kind == head->kind) == is_transfer ||
            (is_transfer && other->peer != first))
            return false;
    }
    for (uint32_t member = 0; member < end - first; member++) {
        job->processes[rank + member * stride].finished++;
        run_host(job, &job->processes[rank + member * stride]);
    }
    return true;
}

struct synthetic *synthetic_run(const struct plan *plan)
{
    uint32_t size = plan->tensor * plan->data * plan->stages;
    struct synthetic *job = calloc(1, sizeof *job + size * sizeof *job->processes);
    job->plan = *plan;
    job->size = size;
    for (uint32_t rank = 0; rank < size; rank++) {
        write_program(job, rank);
        run_host(job, &job->processes[rank]);
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (uint32_t rank = 0; rank < size; rank++)
            while (finish_head(job, rank))
                moved = true;
    }
    return job;
}

void synthetic_destroy(struct synthetic *job)
{
    for (uint32_t rank = 0; rank < job->size; rank++)
        free(job->processes[rank].operations);
    free(job);
}

static struct snapshot_frame frame_at(const char *function, uint32_t line)
{
    return (struct snapshot_frame){.python = true,
                                   .origin = SNAPSHOT_ORIGIN_USER,
                                   .function = strdup(function),
                                   .file = strdup("/job/train.py"),
                                   .line = line};
}

static void count_call(struct snapshot_communicator *communicator,
                       const struct snapshot_operation *operation)
{
    if (!operation_is_transfer(operation->kind)) {
        communicator->collectives++;
        return;
    }
    struct snapshot_peer *peer = NULL;
    vector_each (each, &communicator->peers)
        peer = each->rank == operation->peer ? each : peer;
    peer = peer ? peer : vector_push(&communicator->peers);
    peer->rank = operation->peer;
    ++*(operation->kind == SNAPSHOT_OPERATION_SEND ? &peer->sends : &peer->receives);
}

static void describe_operations(const struct synthetic *job, uint32_t rank,
                                struct snapshot *snapshot)
{
    const struct plan *plan = &job->plan;
    const struct process *process = &job->processes[rank];
    struct snapshot_nccl *nccl = &snapshot->nccl;
    bool is_busy = process->finished < process->called;
    bool is_held = rank == plan->culprit && plan->fault == PLANTED_KERNEL;
    uint32_t known =
        process->finished -
        (is_busy && !is_held ? MINIMUM(rank * 7 % (plan->lag + 1), process->finished) : 0);
    if (plan->timed_out && is_busy && rank % 2 && plan->fault < PLANTED_KERNEL)
        known = process->finished +
                (process->operations[process->finished].kind != SNAPSHOT_OPERATION_SEND);
    uint32_t stride;
    nccl->counted = true;
    for (enum group group = WORLD; group < GROUPS; group++)
        *vector_push(&nccl->communicators) = group_of(job, rank, group, &stride);
    for (uint32_t line = 0; line <= EXTRA_LINE; line++)
        *vector_push(&nccl->sites) = frame_at("step", line);
    operations_find_precedents(process->operations, known - MINIMUM(known, FINISHED_KEPT),
                               process->called);
    for (uint32_t i = 0; i < process->called; i++) {
        struct snapshot_operation operation = process->operations[i];
        count_call(&nccl->communicators.items[operation.communicator], &operation);
        operation.time = NOW - (plan->fault ? 60 * SECOND : 0) - (process->count - i) * MILLISECOND;
        operation.batch = i;
        operation.stream = 1;
        operation.follows = SNAPSHOT_NONE;
        operation.behind_own_work = i >= known + !is_held;
        operation.state = i < known                   ? SNAPSHOT_STATE_DONE
                          : operation.behind_own_work ? SNAPSHOT_STATE_QUEUED
                                                      : SNAPSHOT_STATE_RUNNING;
        if (i + FINISHED_KEPT >= known)
            *vector_push(&nccl->operations) = operation;
    }
}

void synthetic_snapshot(const struct synthetic *job, uint32_t rank, struct snapshot *snapshot)
{
    const struct plan *plan = &job->plan;
    const struct process *process = &job->processes[rank];
    bool is_busy = process->finished < process->called;
    bool died = rank == plan->culprit && plan->fault == PLANTED_DEATH;
    *snapshot = (struct snapshot){
        .pid = rank + 100,
        .ranked = true,
        .rank = plan->unnumbered ? 0 : rank,
        .world_size = plan->unnumbered ? 1 : job->size,
        .time = died ? NOW - 60 * SECOND : NOW,
        .look = is_busy ? SNAPSHOT_LOOK_COLLECTIVE : SNAPSHOT_LOOK_IDLE,
        .ended = died              ? SNAPSHOT_END_KILLED
                 : plan->timed_out ? SNAPSHOT_END_ABORT
                                   : SNAPSHOT_END_NONE,
    };
    if (asprintf(&snapshot->host, "node%u", rank / RANKS_ON_A_HOST) < 0)
        abort();
    describe_operations(job, rank, snapshot);
    if (died)
        return;
    struct snapshot_thread *thread = vector_push(&snapshot->threads);
    *thread = (struct snapshot_thread){.id = snapshot->pid,
                                       .process = snapshot->pid,
                                       .activity = is_busy ? SNAPSHOT_ACTIVITY_RUNNING
                                                           : SNAPSHOT_ACTIVITY_FUTEX};
    *vector_push(&thread->frames) =
        is_busy ? frame_at("step", STEP_LIMIT) : frame_at("write_log", LOCK_LINE);
    *vector_push(&thread->frames) = frame_at("main", 120);
    if (is_busy)
        *vector_push(&snapshot->calls) =
            (struct snapshot_call){.thread = snapshot->pid,
                                   .call = strdup("cuStreamSynchronize"),
                                   .since = snapshot->time};
}
