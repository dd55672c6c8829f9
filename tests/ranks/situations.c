/* Small jobs, written out call by call, in which the plain reading blames the wrong rank. */
#include <criterion/criterion.h>

#include "ctl/render/report/report.h"
#include "tests/ranks/judging.h"

#define NOW (1700000000 * SECOND)
#define AGO(seconds) (NOW - (int64_t)(seconds)*SECOND)
#define FINISHED SNAPSHOT_STATE_DONE
#define WAITING SNAPSHOT_STATE_RUNNING

enum {
    RANK_LIMIT = 4,
    LINE = 40,
};

static struct snapshot processes[RANK_LIMIT];

static void forget(void)
{
    judging_reset();
    for (size_t i = 0; i < RANK_LIMIT; i++) {
        snapshot_deinit(&processes[i]);
        processes[i] = (struct snapshot){0};
    }
}

TestSuite(situations, .fini = forget);

static struct snapshot_frame line_of(const char *file, enum snapshot_origin origin)
{
    return (struct snapshot_frame){true, origin, strdup("step"), strdup(file), .line = LINE};
}

static void join(struct snapshot *process, uint64_t id, uint32_t rank, uint32_t size)
{
    process->nccl.counted = true;
    *vector_push(&process->nccl.communicators) =
        (struct snapshot_communicator){.id = id, .rank = rank, .size = size};
}

/* It has stood on a lock for a minute. */
static struct snapshot *start(size_t index, uint32_t rank, uint32_t size)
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

static void start_job(uint32_t size)
{
    for (uint32_t rank = 0; rank < size; rank++)
        join(start(rank, rank, size), 1, rank, size);
}

static struct snapshot_operation *all_reduce(size_t index, enum snapshot_state state, int64_t time)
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

static void end(size_t index, int64_t time)
{
    processes[index].ended = SNAPSHOT_END_ABORT;
    processes[index].time = time;
}

static void lose_stacks(size_t index)
{
    snapshot_frame_deinit(processes[index].threads.items->frames.items);
    vector_deinit(&processes[index].threads.items->frames);
    processes[index].threads.count = 0;
}

static void enter_barrier(size_t index)
{
    struct snapshot_thread *thread = processes[index].threads.items;
    *vector_push(&thread->frames) = thread->frames.items[0];
    thread->frames.items[0] =
        line_of("/site-packages/torch/distributed/distributed_c10d.py", SNAPSHOT_ORIGIN_LIBRARY);
}

static const char *judge(void)
{
    for (size_t i = 0; i < RANK_LIMIT && processes[i].pid; i++)
        add_snapshot(&processes[i]);
    return compare();
}

Test(situations, a_rank_that_comes_after_the_others_have_timed_out_is_the_cause)
{
    start_job(3);
    all_reduce(0, WAITING, AGO(30));
    for (size_t rank = 1; rank < 3; rank++) {
        all_reduce(rank, WAITING, AGO(50));
        end(rank, AGO(40));
    }
    assert_says(judge(), "Cause (straggler): rank 0 (?, pid 100) held up 2 ranks for 10 s: it came "
                         "to the all-reduce at train.py:40 only after the others had ended");
}

Test(situations, a_rank_that_died_while_others_waited_on_is_the_cause)
{
    start_job(3);
    all_reduce(0, WAITING, AGO(30));
    all_reduce(1, WAITING, AGO(50));
    all_reduce(2, WAITING, AGO(50));
    end(2, AGO(40));
    assert_says(judge(), "Cause (straggler): rank 2");
}

Test(situations, a_rank_that_was_killed_at_other_work_did_not_end_first)
{
    start_job(2);
    all_reduce(1, WAITING, AGO(50));
    end(1, AGO(5));
    end(0, NOW);
    processes[0].launches.items->time = NOW;
    lose_stacks(0);
    assert_says(judge(), "it was still at other work.\n  the last launch was from step eval.py:40");
}

Test(situations, a_wait_on_the_host_is_a_cause_only_once_it_has_lasted)
{
    const struct {
        enum snapshot_activity activity;
        int seconds;
        const char *opening;
    } waits[] = {{SNAPSHOT_ACTIVITY_FUTEX, 2, "Wait (straggler): rank 0"},
                 {SNAPSHOT_ACTIVITY_FUTEX, 20, "Cause (straggler): rank 0"},
                 {SNAPSHOT_ACTIVITY_WRITE, 20, "Wait (straggler): rank 0"}};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        forget();
        start_job(2);
        processes[0].threads.items->activity = waits[i].activity;
        all_reduce(1, WAITING, AGO(waits[i].seconds));
        assert_says(judge(), waits[i].opening);
    }
}

Test(situations, a_mismatch_that_has_finished_does_not_excuse_a_later_straggler)
{
    start_job(3);
    for (size_t rank = 0; rank < 3; rank++) {
        all_reduce(rank, FINISHED, AGO(70))->element =
            rank ? SNAPSHOT_ELEMENT_FLOAT32 : SNAPSHOT_ELEMENT_INT32;
        if (rank < 2)
            all_reduce(rank, WAITING, AGO(50));
    }
    assert_says(judge(), "Cause (straggler): rank 2");
}

Test(situations, a_barrier_on_the_host_against_a_collective_is_suspect)
{
    start_job(3);
    all_reduce(0, WAITING, AGO(50));
    enter_barrier(1);
    enter_barrier(2);
    const char *text = judge();
    assert_says(text, "Suspect (straggler)");
    assert_says(text, "the two sides wait for each other");
}

Test(situations, sends_that_have_not_been_reached_are_no_deadlock_yet)
{
    start_job(2);
    for (uint32_t rank = 0; rank < 2; rank++) {
        struct snapshot_nccl *nccl = &processes[rank].nccl;
        for (enum snapshot_operation_kind kind = SNAPSHOT_OPERATION_SEND;
             kind <= SNAPSHOT_OPERATION_RECEIVE; kind++) {
            struct snapshot_operation *transfer = all_reduce(rank, SNAPSHOT_STATE_QUEUED, AGO(50));
            transfer->kind = kind;
            transfer->peer = !rank;
            transfer->sequence = 1;
            transfer->behind_own_work = true;
        }
        *vector_push(&nccl->communicators.items->peers) = (struct snapshot_peer){!rank, 1, 1};
    }
    assert_says(judge(), "Suspect (collective-mismatch)");
    judging_reset();
    for (uint32_t rank = 0; rank < 2; rank++)
        processes[rank].nccl.operations.items->state = SNAPSHOT_STATE_RUNNING;
    assert_says(judge(), "Cause (collective-mismatch)");
}

Test(situations, a_process_with_two_gpus_that_calls_for_one_holds_the_others_up)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        join(start(rank, rank, 2), 1, 2 * rank, 4);
        join(&processes[rank], 1, 2 * rank + 1, 4);
        all_reduce(rank, WAITING, AGO(50));
    }
    struct snapshot_operation second = processes[0].nccl.operations.items[0];
    second.communicator = 1;
    *vector_push(&processes[0].nccl.operations) = second;
    processes[0].nccl.communicators.items[1].collectives = 1;
    const char *text = judge();
    assert_says(text, "2 processes of a job of 2 ranks");
    assert_says(text, "(straggler): rank 1");
}

Test(situations, members_that_an_old_nccl_has_not_shown_are_not_taken_to_have_called)
{
    start(2, 2, 3);
    for (uint32_t rank = 0; rank < 2; rank++) {
        join(start(rank, rank, 3), 1, rank, 0);
        all_reduce(rank, WAITING, AGO(50));
    }
    assert_says(judge(), "its other members were not seen");
}

Test(situations, a_barrier_does_not_wait_for_another_job)
{
    start_job(2);
    enter_barrier(0);
    join(start(2, 0, 2), 2, 0, 2);
    join(start(3, 1, 2), 2, 1, 2);
    assert_says(judge(), "Cause (straggler): rank 1 (?, pid 101) holds up 1 rank");
    cr_assert_eq(json_length(json_get(report, "findings")), 1);
}

Test(situations, a_stranger_with_no_plugin_does_not_cost_the_job_its_communicators)
{
    start_job(2);
    all_reduce(1, WAITING, AGO(50));
    start(2, 0, 0)->ranked = false;
    *vector_push(&processes[2].collectives) =
        (struct snapshot_collective){strdup("ncclDevKernel_AllReduce_Sum_f32_RING_LL"), 3};
    assert_says(judge(), "rank 1 waits for rank 0 in the all-reduce at train.py:40");
}

static void let_a_job_die(void)
{
    job.mixes_runs = true;
    start_job(2);
    all_reduce(1, WAITING, AGO(50));
    end(0, AGO(30));
    end(1, AGO(30));
}

Test(situations, a_dead_rank_s_waits_for_events_are_part_of_its_collective)
{
    let_a_job_die();
    struct snapshot *dead = &processes[1];
    dead->look = SNAPSHOT_LOOK_REFUSED;
    for (uint64_t stream = 0x10; stream <= 0x20; stream += 0x10)
        *vector_push(&dead->streams) =
            (struct snapshot_stream){.handle = stream, .progress = AGO(50), .confirmed_busy = true};
    *vector_push(&dead->waits) = (struct snapshot_wait){
        .kind = SNAPSHOT_WAIT_EVENT, .stream = 0x20, .source_stream = 0x10, .time = AGO(50)};
    SCOPED_JSON json_object *own = report_build(dead, REPORT_STANDARD, NULL);
    json_object *findings = json_get(own, "findings");
    cr_assert_str_eq(json_text(json_at(findings, 0), "kind", ""), "collective-wait");
    cr_assert_eq(json_length(findings), 1);
}

Test(situations, a_live_job_s_records_do_not_displace_a_dead_one_s)
{
    let_a_job_die();
    for (uint32_t rank = 0; rank < 2; rank++) {
        join(start(2 + rank, rank, 2), 2, rank, 2);
        processes[2 + rank].trigger = strdup("record");
    }
    const char *text = judge();
    assert_says(text, "2 processes of a job of 2 ranks");
    assert_says(text, "Cause (straggler): rank 0 (?, pid 100) held up 1 rank");
}

Test(situations, a_new_attempt_counts_before_it_has_a_communicator)
{
    let_a_job_die();
    for (uint32_t rank = 0; rank < 2; rank++)
        start(2 + rank, rank, 2)->started = AGO(25);
    enter_barrier(2);
    const char *text = judge();
    assert_says(text, "(straggler): rank 1 (?, pid 103)");
    assert_says(text, "2 files are left out, from an earlier run");
}

Test(situations, a_rank_that_has_just_launched_work_is_no_cause_however_long_others_wait)
{
    for (int in_nccl = 0; in_nccl < 2; in_nccl++) {
        forget();
        start_job(2);
        processes[0].launches.items->time = AGO(2);
        if (in_nccl)
            all_reduce(1, WAITING, AGO(50));
        else
            enter_barrier(1);
        assert_says(judge(), "Wait (straggler): rank 0");
    }
}

Test(situations, a_job_that_has_only_just_started_has_not_waited_for_long)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        start(rank, rank, 2)->started = AGO(3);
        processes[rank].launches.items->time = 0;
    }
    enter_barrier(1);
    assert_says(judge(), "Wait (straggler): rank 0");
}

Test(situations, an_earlier_run_of_workers_with_no_numbers_is_left_out)
{
    let_a_job_die();
    for (uint32_t rank = 0; rank < 2; rank++) {
        join(start(2 + rank, rank, 2), 2, rank, 2);
        processes[2 + rank].started = AGO(25);
        processes[rank].ranked = processes[2 + rank].ranked = false;
        end(2 + rank, NOW);
    }
    all_reduce(2, WAITING, AGO(15));
    const char *text = judge();
    assert_says(text, "Cause (straggler): rank 1 (?, pid 103)");
    assert_says(text, "2 files are left out, from an earlier run");
}

Test(situations, an_earlier_run_does_not_stand_in_for_a_rank_that_left_no_record)
{
    let_a_job_die();
    join(start(2, 0, 2), 2, 0, 2);
    processes[2].local_size = 2;
    all_reduce(2, WAITING, AGO(15));
    end(2, NOW);
    const char *text = judge();
    assert_says(text, "Cause (unreachable): rank 1");
    assert_says(text, "2 files are left out, from an earlier run");
}

static void connect_to_peer(size_t index, enum snapshot_operation_kind kind)
{
    struct snapshot_operation *transfer = all_reduce(index, SNAPSHOT_STATE_CALLED, AGO(50));
    processes[index].nccl.communicators.items->collectives--;
    processes[index].look = SNAPSHOT_LOOK_IDLE;
    transfer->kind = kind;
    transfer->sequence = 0;
}

Test(situations, a_first_receive_that_nobody_sends_to_is_not_the_network)
{
    start_job(3);
    connect_to_peer(0, SNAPSHOT_OPERATION_RECEIVE);
    all_reduce(1, WAITING, AGO(50));
    all_reduce(2, WAITING, AGO(50));
    assert_says(judge(), "Cause (collective-mismatch): rank 0 (?, pid 100) called the receive");
    forget();
    start_job(3);
    for (size_t rank = 0; rank < 3; rank++)
        connect_to_peer(rank, SNAPSHOT_OPERATION_RECEIVE);
    assert_says(judge(), "ranks 0-2 wait for one another");
    forget();
    start_job(3);
    connect_to_peer(0, SNAPSHOT_OPERATION_RECEIVE);
    connect_to_peer(1, SNAPSHOT_OPERATION_SEND);
    all_reduce(2, WAITING, AGO(50));
    assert_says(judge(), "Suspect (network)");
}

/* Two ranks of four, as on one node of two. */
static void start_node(void)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        join(start(rank, rank, 4), 1, rank, 4);
        processes[rank].local_size = 2;
    }
}

Test(situations, a_rank_that_died_with_its_step_queued_is_named_from_its_node_alone)
{
    start_node();
    all_reduce(0, WAITING, AGO(50));
    all_reduce(1, WAITING, AGO(50));
    end(1, AGO(50));
    assert_says(judge(), "Cause (straggler): rank 1");
    judging_reset();
    end(0, NOW);
    assert_says(judge(), "ranks 2-3 were not seen");
}

Test(situations, an_all_reduce_that_one_member_has_finished_waits_for_no_other_node)
{
    start_node();
    all_reduce(0, SNAPSHOT_STATE_QUEUED, AGO(51));
    all_reduce(1, FINISHED, AGO(51));
    join(&processes[0], 2, 0, 2);
    join(&processes[1], 2, 1, 2);
    struct snapshot_operation *local = all_reduce(0, SNAPSHOT_STATE_QUEUED, AGO(50));
    struct snapshot_communicator *groups = processes[0].nccl.communicators.items;
    local->communicator = 1;
    local->sequence = groups[0].collectives = groups[1].collectives = 1;
    assert_says(judge(), "Cause (straggler): rank 1");
}

Test(situations, a_stopped_stranger_is_not_taken_for_a_rank_of_another_node)
{
    start_node();
    all_reduce(0, WAITING, AGO(50));
    all_reduce(1, WAITING, AGO(50));
    cr_assert(rank_init_silent(vector_push(&job.ranks), &(struct snapshot){.pid = 9}, "stopped"));
    const char *text = judge();
    cr_assert_eq(count_causes(), 0, "%s", text);
}

Test(situations, a_job_that_is_starting_does_not_wait_for_one_of_another_size)
{
    start_job(2);
    start(2, 0, 8);
    start(3, 1, 8);
    enter_barrier(2);
    enter_barrier(3);
    const char *text = judge();
    cr_assert_eq(count_causes(), 0, "%s", text);
}

Test(situations, a_rank_that_writes_does_not_speak_for_one_that_is_stuck)
{
    start_job(3);
    processes[0].threads.items->activity = SNAPSHOT_ACTIVITY_WRITE;
    processes[1].threads.items->frames.items->line++;
    enter_barrier(2);
    assert_says(judge(), "Cause (straggler): rank 1");
}

Test(situations, ranks_that_the_launcher_killed_come_after_the_one_that_failed)
{
    start_job(3);
    all_reduce(1, WAITING, AGO(3));
    for (size_t rank = 0; rank < 3; rank++) {
        processes[rank].ended = rank == 2 ? SNAPSHOT_END_EXIT : SNAPSHOT_END_KILLED;
        processes[rank].exit_status = rank == 2;
        processes[rank].launches.items->time = AGO(1);
        lose_stacks(rank);
    }
    const char *text = judge();
    assert_says(text, "Cause (straggler): rank 2 (");
    assert_says(text, "exit status 1");
}

typedef uint64_t splits[3][3];

/* Rank 1 expects `expected` elements from rank 0. */
static void all_to_all(const splits sent, uint64_t expected, enum snapshot_state state)
{
    for (uint32_t rank = 0; rank < 3; rank++) {
        struct snapshot_nccl *nccl = &processes[rank].nccl;
        struct snapshot_communicator *own = nccl->communicators.items;
        uint32_t batch = all_reduce(rank, FINISHED, AGO(50))->batch + 1;
        own->peers.count = 0;
        for (uint32_t peer = 0; peer < 3; peer++) {
            struct snapshot_operation transfer = {.kind = SNAPSHOT_OPERATION_SEND,
                                                  .state = state,
                                                  .sequence = own->collectives,
                                                  .count = sent[rank][peer],
                                                  .peer = peer,
                                                  .follows = SNAPSHOT_NONE,
                                                  .batch = batch,
                                                  .time = AGO(50)};
            *vector_push(&nccl->operations) = transfer;
            transfer.kind = SNAPSHOT_OPERATION_RECEIVE;
            transfer.count = rank == 1 && peer == 0 ? expected : sent[peer][rank];
            *vector_push(&nccl->operations) = transfer;
            *vector_push(&own->peers) =
                (struct snapshot_peer){peer, own->collectives, own->collectives};
        }
    }
}

Test(situations, uneven_splits_that_agree_by_chance_do_not_tell_the_wrong_side)
{
    start_job(3);
    all_to_all((splits){{1, 5, 7}, {3, 2, 6}, {9, 4, 0}}, 0, WAITING);
    assert_says(judge(), "either may be wrong");
}

Test(situations, uneven_splits_of_an_earlier_step_do_not_tell_the_wrong_side)
{
    start_job(3);
    all_to_all((splits){{2, 8, 1}, {4, 4, 3}, {6, 7, 1}}, 8, FINISHED);
    all_to_all((splits){{1, 5, 7}, {3, 2, 6}, {9, 4, 1}}, 8, WAITING);
    assert_says(judge(), "either may be wrong");
}

Test(situations, even_splits_tell_the_wrong_side)
{
    start_job(3);
    all_to_all((splits){{5, 5, 5}, {5, 5, 5}, {5, 5, 5}}, 8, WAITING);
    const char *text = judge();
    cr_assert(first_is("ranks", "[ 1 ]") && !strstr(text, "either may be"), "%s", text);
}

Test(situations, a_rank_that_died_waiting_is_not_listed_with_the_living)
{
    start_job(3);
    all_reduce(1, WAITING, AGO(50));
    all_reduce(2, WAITING, AGO(50));
    end(2, AGO(10));
    assert_says(judge(), "rank 2  in the all-reduce at train.py:40, and then ended");
}
