/* Sends, receives and all-to-alls. */
#include <criterion/criterion.h>

#include "tests/ranks/situation.h"

TestSuite(transfers, .fini = forget);

Test(transfers, sends_that_have_not_been_reached_are_no_deadlock_yet)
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

static void connect_to_peer(size_t index, enum snapshot_operation_kind kind)
{
    struct snapshot_operation *transfer = all_reduce(index, SNAPSHOT_STATE_CALLED, AGO(50));
    processes[index].nccl.communicators.items->collectives--;
    processes[index].look = SNAPSHOT_LOOK_IDLE;
    transfer->kind = kind;
    transfer->sequence = 0;
}

Test(transfers, a_first_receive_that_nobody_sends_to_is_not_the_network)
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

Test(transfers, uneven_splits_that_agree_by_chance_do_not_tell_the_wrong_side)
{
    start_job(3);
    all_to_all((splits){{1, 5, 7}, {3, 2, 6}, {9, 4, 0}}, 0, WAITING);
    assert_says(judge(), "either may be wrong");
}

Test(transfers, uneven_splits_of_an_earlier_step_do_not_tell_the_wrong_side)
{
    start_job(3);
    all_to_all((splits){{2, 8, 1}, {4, 4, 3}, {6, 7, 1}}, 8, FINISHED);
    all_to_all((splits){{1, 5, 7}, {3, 2, 6}, {9, 4, 1}}, 8, WAITING);
    assert_says(judge(), "either may be wrong");
}

Test(transfers, even_splits_tell_the_wrong_side)
{
    start_job(3);
    all_to_all((splits){{5, 5, 5}, {5, 5, 5}, {5, 5, 5}}, 8, WAITING);
    const char *text = judge();
    cr_assert(first_is("ranks", "[ 1 ]") && !strstr(text, "either may be"), "%s", text);
}

Test(transfers, a_mismatch_in_an_all_to_all_is_not_also_the_network)
{
    start_job(3);
    all_to_all((splits){{5, 5, 5}, {5, 5, 5}, {5, 5, 5}}, 8, WAITING);
    const char *text = judge();
    cr_assert_eq(json_length(json_get(report, "findings")), 1, "%s", text);
}

Test(transfers, a_send_to_itself_does_not_make_a_rank_the_cause_of_a_stall)
{
    start_job(3);
    all_to_all((splits){{5, 5, 5}, {5, 5, 5}, {5, 5, 5}}, 5, WAITING);
    assert_says(judge(), "Suspect (network)");
    cr_assert_eq(count_causes(), 0);
}
