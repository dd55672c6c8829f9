/* Collectives whose members are not all seen, or not one to a process. */
#include <criterion/criterion.h>

#include "tests/ranks/situation.h"

TestSuite(members, .fini = forget);

Test(members, a_mismatch_that_has_finished_does_not_excuse_a_later_straggler)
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

Test(members, a_process_with_two_gpus_that_calls_for_one_holds_the_others_up)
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

Test(members, members_that_an_old_nccl_has_not_shown_are_not_taken_to_have_called)
{
    start(2, 2, 3);
    for (uint32_t rank = 0; rank < 2; rank++) {
        join(start(rank, rank, 3), 1, rank, 0);
        all_reduce(rank, WAITING, AGO(50));
    }
    assert_says(judge(), "its other members were not seen");
}

/* Two ranks of four, as on one node of two. */
static void start_node(void)
{
    for (uint32_t rank = 0; rank < 2; rank++) {
        join(start(rank, rank, 4), 1, rank, 4);
        processes[rank].local_size = 2;
    }
}

Test(members, a_rank_that_died_with_its_step_queued_is_named_from_its_node_alone)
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

Test(members, an_all_reduce_that_one_member_has_finished_waits_for_no_other_node)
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

Test(members, a_stopped_stranger_is_not_taken_for_a_rank_of_another_node)
{
    start_node();
    all_reduce(0, WAITING, AGO(50));
    all_reduce(1, WAITING, AGO(50));
    cr_assert(rank_init_silent(vector_push(&job.ranks), &(struct snapshot){.pid = 9}, "stopped"));
    const char *text = judge();
    cr_assert_eq(count_causes(), 0, "%s", text);
}

Test(members, a_rank_that_died_after_a_long_wait_for_other_nodes_did_not_cause_it)
{
    start_node();
    all_reduce(0, WAITING, AGO(90));
    all_reduce(1, WAITING, AGO(90));
    end(1, AGO(60));
    const char *text = judge();
    assert_says(text, "ranks 2-3 were not seen");
    cr_assert_eq(count_causes(), 0, "%s", text);
}
