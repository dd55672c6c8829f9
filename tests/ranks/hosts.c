/* Ranks that stand on the host, or wait there for one another. */
#include <criterion/criterion.h>

#include "tests/ranks/situation.h"

TestSuite(hosts, .fini = forget);

Test(hosts, a_wait_on_the_host_is_a_cause_only_once_it_has_lasted)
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

Test(hosts, a_barrier_on_the_host_against_a_collective_is_suspect)
{
    start_job(3);
    all_reduce(0, WAITING, AGO(50));
    enter_barrier(1);
    enter_barrier(2);
    const char *text = judge();
    assert_says(text, "Suspect (straggler)");
    assert_says(text, "the two sides wait for each other");
}

Test(hosts, a_rank_that_has_just_launched_work_is_no_cause_however_long_others_wait)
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

Test(hosts, a_job_that_has_only_just_started_has_not_waited_for_long)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        start(rank, rank, 2)->started = AGO(3);
        processes[rank].launches.items->time = 0;
    }
    enter_barrier(1);
    assert_says(judge(), "Wait (straggler): rank 0");
}

Test(hosts, a_rank_that_writes_does_not_speak_for_one_that_is_stuck)
{
    start_job(3);
    processes[0].threads.items->activity = SNAPSHOT_ACTIVITY_WRITE;
    processes[1].threads.items->frames.items->line++;
    enter_barrier(2);
    assert_says(judge(), "Cause (straggler): rank 1");
}

Test(hosts, a_barrier_waits_for_a_rank_that_died_at_work)
{
    start_job(4);
    enter_barrier(0);
    enter_barrier(1);
    processes[2].threads.items->activity = SNAPSHOT_ACTIVITY_SLEEP;
    end(3, AGO(60));
    lose_stacks(3);
    assert_says(judge(), "Cause (straggler): rank 3 (?, pid 103) holds up 2 ranks, for 1 min so "
                         "far: it ended (aborted)");
}

Test(hosts, so_do_ranks_in_nccl_that_wait_for_that_barrier)
{
    for (uint32_t rank = 0; rank < 3; rank++)
        start(rank, rank, 3);
    join(&processes[0], 1, 0, 2);
    join(&processes[1], 1, 1, 2);
    all_reduce(0, WAITING, AGO(50));
    enter_barrier(1);
    end(2, AGO(60));
    lose_stacks(2);
    assert_says(judge(), "Cause (straggler): rank 2 (?, pid 102) holds up 2 ranks");
}

Test(hosts, a_barrier_does_not_wait_for_a_death_in_an_earlier_attempt)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        start(rank, rank, 2);
        enter_barrier(rank);
    }
    start(2, 1, 2)->started = AGO(300);
    processes[2].launches.items->time = AGO(200);
    end(2, AGO(200));
    lose_stacks(2);
    const char *text = judge();
    cr_assert_eq(count_causes(), 0, "%s", text);
}

Test(hosts, one_of_two_that_spins_may_wait_for_the_other_unless_that_is_in_a_barrier)
{
    for (size_t spinning = 0; spinning < 2; spinning++) {
        for (int meets = 0; meets < 2; meets++) {
            forget();
            start_job(2);
            if (meets)
                enter_barrier(!spinning);
            add_snapshot(&processes[0]);
            add_snapshot(&processes[1]);
            job.ranks.items[spinning].activity = RANK_STUCK;
            job.ranks.items[spinning].kind = FINDING_SPIN_WAIT;
            const char *text = compare();
            size_t named = meets ? spinning : !spinning;
            cr_assert(first_is("ranks", named ? "[ 1 ]" : "[ 0 ]"), "%s", text);
            cr_assert_eq(first_is("unproven", "true"), !meets, "%s", text);
        }
    }
}
