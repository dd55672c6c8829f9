#include "tests/ranks/situation.h"

enum {
    LINE = 40
};

struct snapshot processes[RANK_LIMIT];

void forget(void)
{
    judging_reset();
    for (size_t i = 0; i < RANK_LIMIT; i++) {
        snapshot_deinit(&processes[i]);
        processes[i] = (struct snapshot){0};
    }
}

static struct snapshot_frame line_of(const char *file, enum snapshot_origin origin)
{
    return (struct snapshot_frame){true, origin, strdup("step"), strdup(file), .line = LINE};
}

void join(struct snapshot *process, uint64_t id, uint32_t rank, uint32_t size)
{
    process->nccl.counted = true;
    *vector_push(&process->nccl.communicators) =
        (struct snapshot_communicator){.id = id, .rank = rank, .size = size};
}

struct snapshot *start(size_t index, uint32_t rank, uint32_t size)
{
    struct snapshot *process = &processes[index];
    *process = (struct snapshot){.pid = 100 + (uint32_t)index,
                                 .ranked = true,
                                 .rank = rank,
                                 .world_size = size,
                                 .time = NOW,
                                 .started = AGO(100),
                                 .look = SNAPSHOT_LOOK_IDLE};
    *vector_push(&process->launches) = (struct snapshot_launch){
        .time = AGO(60), .finished = true, .site = line_of("eval.py", SNAPSHOT_ORIGIN_USER)};
    *vector_push(&process->nccl.sites) = line_of("train.py", SNAPSHOT_ORIGIN_USER);
    struct snapshot_thread *thread = vector_push(&process->threads);
    *thread = (struct snapshot_thread){
        .id = process->pid, .process = process->pid, .activity = SNAPSHOT_ACTIVITY_FUTEX};
    *vector_push(&thread->frames) = line_of("train.py", SNAPSHOT_ORIGIN_USER);
    return process;
}

void start_job(uint32_t size)
{
    for (uint32_t rank = 0; rank < size; rank++)
        join(start(rank, rank, size), 1, rank, size);
}

struct snapshot_operation *all_reduce(size_t index, enum snapshot_state state, int64_t time)
{
    struct snapshot *process = &processes[index];
    struct snapshot_operation *operation = vector_push(&process->nccl.operations);
    *operation = (struct snapshot_operation){
        .kind = SNAPSHOT_OPERATION_ALL_REDUCE,
        .state = state,
        .sequence = ++process->nccl.communicators.items->collectives,
        .count = 1,
        .peer = SNAPSHOT_NONE,
        .follows = SNAPSHOT_NONE,
        .batch = (uint32_t)process->nccl.operations.count,
        .time = time,
    };
    if (state != FINISHED) {
        process->look = SNAPSHOT_LOOK_COLLECTIVE;
        process->threads.items->activity = SNAPSHOT_ACTIVITY_RUNNING;
    }
    return operation;
}

void end(size_t index, int64_t time)
{
    processes[index].ended = SNAPSHOT_END_ABORT;
    processes[index].time = time;
}

void lose_stacks(size_t index)
{
    snapshot_frame_deinit(processes[index].threads.items->frames.items);
    vector_deinit(&processes[index].threads.items->frames);
    processes[index].threads.count = 0;
}

void enter_barrier(size_t index)
{
    struct snapshot_thread *thread = processes[index].threads.items;
    *vector_push(&thread->frames) = thread->frames.items[0];
    thread->frames.items[0] =
        line_of("/site-packages/torch/distributed/distributed_c10d.py", SNAPSHOT_ORIGIN_LIBRARY);
}

const char *judge(void)
{
    for (size_t i = 0; i < RANK_LIMIT && processes[i].pid; i++)
        add_snapshot(&processes[i]);
    return compare();
}

void let_a_job_die(void)
{
    job.mixes_runs = true;
    start_job(2);
    all_reduce(1, WAITING, AGO(50));
    end(0, AGO(30));
    end(1, AGO(30));
}
