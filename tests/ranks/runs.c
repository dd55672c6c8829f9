/* Processes of several jobs, or of several runs of one. */
#include <criterion/criterion.h>

#include "tests/ranks/situation.h"

TestSuite(runs, .fini = forget);

Test(runs, a_barrier_does_not_wait_for_another_job)
{
    start_job(2);
    enter_barrier(0);
    join(start(2, 0, 2), 2, 0, 2);
    join(start(3, 1, 2), 2, 1, 2);
    assert_says(judge(), "Cause (straggler): rank 1 (?, pid 101) holds up 1 rank");
    cr_assert_eq(json_length(json_get(report, "findings")), 1);
}

Test(runs, a_stranger_with_no_plugin_does_not_cost_the_job_its_communicators)
{
    start_job(2);
    all_reduce(1, WAITING, AGO(50));
    start(2, 0, 0)->ranked = false;
    *vector_push(&processes[2].collectives) =
        (struct snapshot_collective){strdup("ncclDevKernel_AllReduce_Sum_f32_RING_LL"), 3};
    assert_says(judge(), "rank 1 waits for rank 0 in the all-reduce at train.py:40");
}

Test(runs, a_live_job_s_records_do_not_displace_a_dead_one_s)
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

Test(runs, a_new_attempt_counts_before_it_has_a_communicator)
{
    let_a_job_die();
    for (uint32_t rank = 0; rank < 2; rank++)
        start(2 + rank, rank, 2)->started = AGO(25);
    enter_barrier(2);
    const char *text = judge();
    assert_says(text, "(straggler): rank 1 (?, pid 103)");
    assert_says(text, "2 files are left out, from an earlier run");
}

Test(runs, an_earlier_run_of_workers_with_no_numbers_is_left_out)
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

Test(runs, an_earlier_run_does_not_stand_in_for_a_rank_that_left_no_record)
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

Test(runs, a_job_that_is_starting_does_not_wait_for_one_of_another_size)
{
    start_job(2);
    start(2, 0, 8);
    start(3, 1, 8);
    enter_barrier(2);
    enter_barrier(3);
    const char *text = judge();
    cr_assert_eq(count_causes(), 0, "%s", text);
}

static void let_rank_0_be_waited_for(void)
{
    job.mixes_runs = true;
    start_job(3);
    for (size_t rank = 1; rank < 3; rank++) {
        all_reduce(rank, WAITING, AGO(50));
        end(rank, AGO(5));
    }
}

Test(runs, one_rank_that_is_started_again_does_not_displace_the_run_that_waited_for_it)
{
    let_rank_0_be_waited_for();
    end(0, AGO(50));
    lose_stacks(0);
    start(3, 0, 3)->started = AGO(40);
    enter_barrier(3);
    assert_says(judge(), "Cause (straggler): rank 0 (?, pid 100) held up 2 ranks");
    judging_reset();
    job.mixes_runs = true;
    processes[3].started = AGO(2);
    assert_says(judge(), "3 files are left out, from an earlier run");
}

Test(runs, nor_does_a_rank_s_child_with_a_communicator_of_its_own)
{
    let_rank_0_be_waited_for();
    end(0, AGO(5));
    join(start(3, 0, 3), 2, 0, 1);
    end(3, NOW);
    assert_says(judge(), "Cause (straggler): rank 0 (?, pid 100) held up 2 ranks");
}

Test(runs, an_attempt_that_hung_before_its_first_communicator_is_left_out_too)
{
    job.mixes_runs = true;
    for (uint32_t rank = 0; rank < 2; rank++) {
        start(rank, rank, 2)->started = AGO(500);
        processes[rank].launches.items->time = AGO(400);
        end(rank, AGO(200));
        start(2 + rank, rank, 2);
    }
    enter_barrier(0);
    enter_barrier(3);
    const char *text = judge();
    assert_says(text, "Cause (straggler): rank 0 (?, pid 102) holds up 1 rank");
    assert_says(text, "2 files are left out, from an earlier run");
}
