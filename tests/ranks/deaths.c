/* Ranks that have ended: which died of waiting, and which was waited for. */
#include <criterion/criterion.h>

#include "ctl/render/report/report.h"
#include "tests/ranks/situation.h"

TestSuite(deaths, .fini = forget);

Test(deaths, a_rank_that_comes_after_the_others_have_timed_out_is_the_cause)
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

Test(deaths, a_rank_that_died_while_others_waited_on_is_the_cause)
{
    start_job(3);
    all_reduce(0, WAITING, AGO(30));
    all_reduce(1, WAITING, AGO(50));
    all_reduce(2, WAITING, AGO(50));
    end(2, AGO(40));
    assert_says(judge(), "Cause (straggler): rank 2");
}

Test(deaths, a_rank_that_was_killed_at_other_work_did_not_end_first)
{
    start_job(2);
    all_reduce(1, WAITING, AGO(50));
    end(1, AGO(5));
    end(0, NOW);
    processes[0].launches.items->time = NOW;
    lose_stacks(0);
    assert_says(judge(), "it was still at other work.\n  the last launch was from step eval.py:40");
}

Test(deaths, a_dead_rank_s_waits_for_events_are_part_of_its_collective)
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

Test(deaths, ranks_that_the_launcher_killed_come_after_the_one_that_failed)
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

Test(deaths, a_rank_that_died_waiting_is_not_listed_with_the_living)
{
    start_job(3);
    all_reduce(1, WAITING, AGO(50));
    all_reduce(2, WAITING, AGO(50));
    end(2, AGO(10));
    assert_says(judge(), "rank 2  in the all-reduce at train.py:40, and then ended");
}

/* A rank has one transfer with each peer. */
static void transfer(size_t index, enum snapshot_operation_kind kind, uint32_t peer,
                     enum snapshot_state state)
{
    struct snapshot_operation *operation = all_reduce(index, state, AGO(55));
    struct snapshot_communicator *own = processes[index].nccl.communicators.items;
    bool sends = kind == SNAPSHOT_OPERATION_SEND;
    own->collectives--;
    operation->kind = kind;
    operation->peer = peer;
    operation->sequence = 1;
    *vector_push(&own->peers) = (struct snapshot_peer){peer, sends, !sends};
}

/* The abort ends its kernels, and its host goes on for a moment. */
static void time_out(size_t index)
{
    end(index, AGO(1));
    processes[index].nccl.communicators.items->closed = true;
    processes[index].launches.items->time = AGO(1);
    lose_stacks(index);
}

Test(deaths, a_send_that_an_abort_ended_was_a_wait)
{
    start_job(3);
    transfer(0, SNAPSHOT_OPERATION_RECEIVE, 1, WAITING);
    transfer(1, SNAPSHOT_OPERATION_SEND, 2, FINISHED);
    end(0, NOW);
    time_out(1);
    end(2, NOW);
    assert_says(judge(), "Cause (straggler): rank 2 (?, pid 102) held up 2 ranks");
    judging_reset();
    processes[1].nccl.communicators.items->closed = false;
    assert_says(judge(), "Cause (straggler): rank 1");
}

Test(deaths, a_cycle_through_such_a_send_is_only_suspect)
{
    start_job(2);
    all_reduce(0, WAITING, AGO(55));
    transfer(1, SNAPSHOT_OPERATION_SEND, 0, FINISHED);
    end(0, NOW);
    time_out(1);
    assert_says(judge(), "Suspect (collective-mismatch)");
}

Test(deaths, a_rank_that_timed_out_in_what_all_had_called_is_only_suspect)
{
    start_job(3);
    transfer(0, SNAPSHOT_OPERATION_RECEIVE, 1, WAITING);
    transfer(1, SNAPSHOT_OPERATION_SEND, 2, FINISHED);
    transfer(2, SNAPSHOT_OPERATION_RECEIVE, 1, FINISHED);
    end(0, NOW);
    time_out(1);
    time_out(2);
    assert_says(judge(), "Suspect (straggler): rank 1");
}

Test(deaths, a_rank_that_was_killed_comes_before_one_that_exited_later)
{
    start_job(4);
    all_reduce(1, WAITING, AGO(18));
    for (size_t rank = 0; rank < 4; rank++) {
        end(rank, rank == 2 ? AGO(20) : AGO(10));
        processes[rank].ended = rank ? SNAPSHOT_END_KILLED : SNAPSHOT_END_EXIT;
        processes[rank].exit_status = !rank;
        processes[rank].launches.items->time = AGO(20);
        lose_stacks(rank);
    }
    assert_says(judge(), "Cause (straggler): rank 2 (");
}
