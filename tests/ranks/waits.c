/* Culprits that are planted in synthetic jobs. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/ranks/judging.h"
#include "tests/ranks/synthetic.h"
#include "tests/support/chance.h"

TestSuite(waits, .fini = judging_reset);

typedef bool alteration(struct snapshot *snapshot, uint32_t rank);

/* `alter`, which may be NULL, says whether to keep each. */
static void add_job(struct plan plan, alteration *alter)
{
    struct synthetic *run = synthetic_run(&plan);
    for (uint32_t rank = plan.tensor * plan.data * plan.stages; rank-- > 0;) {
        SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
        synthetic_snapshot(run, rank, &snapshot);
        if (!alter || alter(&snapshot, rank))
            add_snapshot(&snapshot);
    }
    synthetic_destroy(run);
}

static void check_plan(struct plan plan)
{
    judging_reset();
    add_job(plan, NULL);
    const char *text = compare();
    struct phrase name = text_format("%u x %u x %u, fault %u on %u at %u, lag %u, timed out %d",
                                     plan.tensor, plan.data, plan.stages, plan.fault, plan.culprit,
                                     plan.place, plan.lag, plan.timed_out);
    if (plan.fault == PLANTED_NOTHING || plan.fault == PLANTED_NETWORK) {
        cr_assert_eq(count_causes(), 0, "%s\n%s", name.text, text);
        cr_assert_eq(first_is("kind", "network"), plan.fault == PLANTED_NETWORK, "%s\n%s",
                     name.text, text);
        return;
    }
    bool disagrees = plan.fault >= PLANTED_SKIP && plan.fault <= PLANTED_EXTRA;
    cr_assert(first_is("kind", disagrees ? "collective-mismatch" : "straggler"), "%s\n%s",
              name.text, text);
    cr_assert(first_is("ranks", text_format("[ %u ]", plan.culprit).text), "%s\n%s", name.text,
              text);
    cr_assert_leq(count_causes(), 1, "%s\n%s", name.text, text);
    vector_each (rank, &job.ranks)
        cr_assert_eq(rank->wants_gpu,
                     plan.fault == PLANTED_KERNEL && rank->number == plan.culprit &&
                         !plan.timed_out,
                     "%s: rank %u", name.text, rank->number);
}

Test(waits, planted_culprits_are_found_in_random_topologies)
{
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        struct plan plan = {.tensor = 1 + chance_below(&seed, 3),
                            .data = 1 + chance_below(&seed, 3),
                            .stages = 1 + chance_below(&seed, 3),
                            .fault = chance_below(&seed, PLANTED_KINDS),
                            .place = chance_below(&seed, 64),
                            .lag = chance_below(&seed, 4),
                            .unnumbered = chance_below(&seed, 4) == 0};
        plan.data += plan.tensor * plan.data * plan.stages == 1;
        plan.culprit = chance_below(&seed, plan.tensor * plan.data * plan.stages);
        plan.timed_out = plan.fault && chance_below(&seed, 4) == 0;
        check_plan(plan);
    }
}

/* A snapshot then holds less than a step, and one call more or fewer looks like any other. */
Test(waits, among_many_like_layers_no_victim_is_blamed)
{
    uint64_t seed = 3;
    size_t told = 0;
    const int rounds = 150;
    for (int round = 0; round < rounds; round++) {
        struct plan plan = {.tensor = 2 + chance_below(&seed, 3),
                            .data = 1 + chance_below(&seed, 2),
                            .stages = 1 + chance_below(&seed, 2),
                            .fault = PLANTED_SKIP + chance_below(&seed, 4),
                            .place = chance_below(&seed, 64),
                            .layers = chance_below(&seed, 2) ? 3 : 40};
        plan.culprit = chance_below(&seed, plan.tensor * plan.data * plan.stages);
        judging_reset();
        add_job(plan, NULL);
        const char *text = compare();
        bool is_hedged = strstr(text, "either may be");
        cr_assert(is_hedged || first_is("ranks", text_format("[ %u ]", plan.culprit).text),
                  "round %d, rank %u\n%s", round, plan.culprit, text);
        told += !is_hedged;
    }
    cr_assert_gt(told, rounds * 8 / 10);
}

static const struct plan grid = {.tensor = 2, .data = 2, .stages = 1};

static struct plan planted(enum fault_kind fault, uint32_t culprit, uint32_t place)
{
    struct plan plan = grid;
    plan.fault = fault;
    plan.culprit = culprit;
    plan.place = place;
    return plan;
}

Test(waits, a_skip_is_told_with_the_line_that_was_left_out)
{
    add_job(planted(PLANTED_SKIP, 2, 3), NULL);
    assert_says(compare(), "Cause (collective-mismatch): rank 2 (node0, pid 102) left out the "
                           "all-reduce at train.py:8 that rank 0 waits in");
    cr_assert_eq(json_integer(first("site"), "line", 0), 8);
}

Test(waits, a_wrong_count_is_told_with_both_sides_and_the_earlier_steps)
{
    add_job(planted(PLANTED_COUNT, 0, 3), NULL);
    const char *text = compare();
    assert_says(text, "rank 0 (node0, pid 100) passed 1,024 float32 to the all-reduce at "
                      "train.py:8, and rank 2 2,048 float32");
    assert_says(text,
                "earlier steps, rank 0 called the all-reduce at train.py:8, with 2,048 float32");
}

static bool make_all_usual(struct snapshot *snapshot, uint32_t rank)
{
    (void)rank;
    vector_each (operation, &snapshot->nccl.operations)
        operation->precedent = SNAPSHOT_PRECEDENT_CALL;
    return true;
}

Test(waits, a_skip_that_earlier_steps_cannot_show_is_told_by_the_other_groups_counts)
{
    add_job(planted(PLANTED_SKIP, 2, 3), make_all_usual);
    const char *text = compare();
    assert_says(text, "rank 2 (node0, pid 102) left out the all-reduce at train.py:8");
    assert_says(text, "the ranks of other groups do as rank 0");
}

static bool forget_history(struct snapshot *snapshot, uint32_t rank)
{
    (void)rank;
    while (snapshot->nccl.operations.count > 5)
        vector_remove(&snapshot->nccl.operations, snapshot->nccl.operations.items);
    return true;
}

Test(waits, without_earlier_steps_the_sibling_groups_tell_the_wrong_side)
{
    add_job(planted(PLANTED_COUNT, 0, 3), forget_history);
    assert_says(compare(), "the ranks of other groups do as rank 2");
    cr_assert(first_is("ranks", "[ 0 ]"));
}

Test(waits, with_nothing_to_tell_the_sides_apart_neither_is_called_right)
{
    add_job((struct plan){1, 2, 1, PLANTED_COUNT, .place = 0}, NULL);
    vector_each (rank, &job.ranks)
        while (rank->nccl.operations.count > 2)
            vector_remove(&rank->nccl.operations, rank->nccl.operations.items);
    assert_says(compare(), "either may be the one that is wrong");
}

Test(waits, a_chain_of_waits_is_told_from_the_culprit_outward)
{
    add_job((struct plan){1, 1, 4, PLANTED_LOCK, .culprit = 2, .place = 3}, NULL);
    assert_says(compare(), "rank 2 (node0, pid 102) holds up 3 ranks, for 1 min so far: it is "
                           "waiting for a lock or a condition.\n"
                           "  write_log train.py:99 ← main train.py:120\n"
                           "  rank 3 waits for ranks 0-2 in the all-reduce at train.py:9\n"
                           "  rank 1 waits to receive from rank 2 at train.py:5\n"
                           "  rank 0 waits to receive from rank 1 at train.py:5\n");
    cr_assert_eq(json_integer(json_at(json_get(report, "waits"), 2), "steps", 0), 2);
}

static bool fall_asleep(struct snapshot *snapshot, uint32_t rank)
{
    if (rank == 0)
        snapshot->threads.items->activity = SNAPSHOT_ACTIVITY_SLEEP;
    return true;
}

Test(waits, a_wait_that_may_yet_end_is_no_cause)
{
    add_job(planted(PLANTED_LOCK, 0, 0), fall_asleep);
    assert_says(compare(), "Wait (straggler): rank 0 (node0, pid 100) holds up 3 ranks, for 1 min");
    cr_assert_eq(count_causes(), 0);
}

static uint32_t node_size;

static bool lose_rank_3(struct snapshot *snapshot, uint32_t rank)
{
    snapshot->local_size = node_size;
    return rank != 3;
}

Test(waits, a_rank_that_is_missing_from_its_node_is_where_the_waits_end)
{
    node_size = 4;
    add_job(planted(PLANTED_LOCK, 3, 0), lose_rank_3);
    assert_says(compare(), "Cause (unreachable): rank 3 holds up 3 ranks");
    cr_assert_eq(json_length(json_get(report, "findings")), 1);
}

Test(waits, a_rank_that_nobody_may_have_asked_is_not_blamed)
{
    const uint32_t sizes[] = {0, 3, 4};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        judging_reset();
        node_size = sizes[i];
        job.is_selection = node_size == 4;
        add_job(planted(PLANTED_NETWORK, 3, 0), lose_rank_3);
        const char *text = compare();
        assert_says(text, "State (unreachable): rank 2 waits in the all-gather at train.py:2, for "
                          "1 min so far, and rank 3 was not seen");
        assert_says(text, "--via");
        cr_assert(first_is("ranks", "[ 3 ]") && count_causes() == 0, "%s", text);
    }
}

Test(waits, a_network_that_has_stalled_for_long_is_suspect)
{
    add_job(planted(PLANTED_NETWORK, 3, 0), NULL);
    assert_says(compare(), "Suspect (network)");
}

static int64_t age;

static bool make_earlier_run(struct snapshot *snapshot, uint32_t rank)
{
    (void)rank;
    snapshot->pid += 1000;
    snapshot->time -= age;
    vector_each (communicator, &snapshot->nccl.communicators)
        communicator->id += 1 << 30;
    return true;
}

Test(waits, an_earlier_run_is_left_out_however_recent)
{
    for (age = 5 * SECOND; age < 30 * 86400 * SECOND; age *= 100) {
        judging_reset();
        job.mixes_runs = true;
        add_job((struct plan){2, 3, 1, PLANTED_LOCK, .culprit = 5}, make_earlier_run);
        add_job(planted(PLANTED_LOCK, 1, 0), NULL);
        assert_says(compare(), "6 files are left out, from an earlier run");
        cr_assert(first_is("ranks", "[ 1 ]"));
    }
}

static bool stamp(struct snapshot *snapshot, uint32_t rank)
{
    snapshot->gathering = strdup(rank == 3 ? "first" : "second");
    snapshot->time -= rank == 3 ? SECOND : 0;
    return true;
}

Test(waits, a_file_that_the_last_dump_did_not_renew_is_left_out)
{
    job.mixes_runs = true;
    add_job(planted(PLANTED_LOCK, 3, 0), stamp);
    assert_says(compare(), "1 file is left out, from an earlier moment; the newest is 103.warpspy");
    cr_assert(first_is("kind", "unreachable"));
}

Test(waits, a_launcher_is_no_rank)
{
    struct plan plan = planted(PLANTED_LOCK, 2, 0);
    plan.unnumbered = true;
    add_job(plan, NULL);
    add_snapshot(
        &(struct snapshot){.pid = 9, .ranked = true, .world_size = 1, .look = SNAPSHOT_LOOK_IDLE});
    const char *text = compare();
    assert_says(text, "4 processes of a job of 4 ranks, in ");
    assert_says(text, "; 1 more is idle and no rank\n");
    cr_assert_null(strstr(text, "pid 9 "), "%s", text);
    cr_assert(first_is("ranks", "[ 2 ]"));
}

static void add_on_host(uint32_t rank, const char *library, uint32_t line)
{
    SCOPED(snapshot_deinit)
    struct snapshot snapshot = {.pid = 100 + rank,
                                .ranked = true,
                                .rank = rank,
                                .world_size = 3,
                                .time = 60 * SECOND,
                                .look = SNAPSHOT_LOOK_IDLE};
    *vector_push(&snapshot.launches) = (struct snapshot_launch){.time = SECOND, .finished = true};
    struct snapshot_thread *thread = vector_push(&snapshot.threads);
    *thread = (struct snapshot_thread){
        .id = snapshot.pid, .process = snapshot.pid, .activity = SNAPSHOT_ACTIVITY_FUTEX};
    *vector_push(&thread->frames) = (struct snapshot_frame){
        true, SNAPSHOT_ORIGIN_LIBRARY, strdup("call"), strdup(library), .line = 7};
    *vector_push(&thread->frames) = (struct snapshot_frame){
        true, SNAPSHOT_ORIGIN_USER, strdup("main"), strdup("train.py"), .line = line};
    add_snapshot(&snapshot);
}

#define BARRIER "/site-packages/torch/distributed/distributed_c10d.py"
#define READER "/site-packages/reader.py"

Test(waits, ranks_in_a_barrier_on_the_host_wait_even_for_a_majority)
{
    add_on_host(0, READER, 20);
    add_on_host(1, BARRIER, 30);
    add_on_host(2, READER, 20);
    const char *text = compare();
    assert_says(text, "Cause (straggler): ranks 0,2 hold up 1 rank");
    assert_says(text, "Stacks:\n  main train.py:20");
}

Test(waits, with_no_barrier_an_odd_stack_is_named_and_not_blamed)
{
    add_on_host(0, READER, 20);
    add_on_host(1, READER, 30);
    add_on_host(2, READER, 20);
    assert_says(compare(), "State (odd-stack): no rank waits in NCCL, and rank 1");
}

static bool all_but_rank_0(struct snapshot *snapshot, uint32_t rank)
{
    (void)snapshot;
    return rank != 0;
}

static bool rank_0_later(struct snapshot *snapshot, uint32_t rank)
{
    snapshot->time += 10 * SECOND;
    vector_each (operation, &snapshot->nccl.operations)
        operation->time = snapshot->time;
    return rank == 0;
}

Test(waits, reports_of_a_wait_that_has_since_ended_blame_nobody)
{
    add_job(planted(PLANTED_LOCK, 0, 0), all_but_rank_0);
    struct plan later = planted(PLANTED_NOTHING, 0, 0);
    later.culprit = UINT32_MAX;
    add_job(later, rank_0_later);
    const char *text = compare();
    cr_assert(count_causes() == 0 && !first_is("kind", "network"), "%s", text);
}

static uint64_t damage_seed = 2;

static bool damage(struct snapshot *snapshot, uint32_t rank)
{
    uint64_t *seed = &damage_seed;
    struct snapshot_nccl *nccl = &snapshot->nccl;
    for (uint32_t left = chance_below(seed, 6); left > 0; left--) {
        struct snapshot_operation *operation =
            &nccl->operations.items[nccl->operations.count - 1 - chance_below(seed, 6)];
        struct snapshot_communicator *communicator =
            &nccl->communicators.items[chance_below(seed, 4)];
        uint32_t value =
            chance_below(seed, 2) ? chance_below(seed, 4) : (uint32_t)chance_any_size(seed);
        uint32_t *numbers[] = {&operation->peer,  &operation->site,    &operation->follows,
                               &operation->batch, &communicator->rank, &communicator->size};
        uint64_t *counts[] = {&operation->sequence, &operation->stream, &communicator->id,
                              &communicator->collectives};
        *numbers[chance_below(seed, COUNT_OF(numbers))] = value;
        *counts[chance_below(seed, COUNT_OF(counts))] = value;
        operation->kind = chance_below(seed, SNAPSHOT_OPERATION_RECEIVE + 1);
        operation->state = chance_below(seed, SNAPSHOT_STATE_RUNNING + 1);
    }
    snapshot->ended = chance_below(seed, 4) == 0;
    return rank == 0 || chance_below(seed, 8);
}

Test(waits, damaged_operations_still_give_a_report)
{
    for (uint32_t round = 0; round < 300; round++) {
        judging_reset();
        job.mixes_runs = true;
        add_job((struct plan){2, 1, 2, round % PLANTED_KINDS, .culprit = round % 4, .place = round},
                damage);
        compare();
        cr_assert_not_null(first("summary"));
    }
}

static bool finish_rank_1(struct snapshot *snapshot, uint32_t rank)
{
    vector_each (operation, &snapshot->nccl.operations)
        operation->state = rank == 1 ? SNAPSHOT_STATE_DONE : operation->state;
    return true;
}

Test(waits, a_rank_that_died_is_blamed_before_the_network)
{
    add_job(planted(PLANTED_DEATH, 1, 4), finish_rank_1);
    assert_says(compare(), "Cause (straggler): rank 1 (node0, pid 101) holds up 3 ranks");
}

/* Rank 0 came to its present steps by way of a call that it had followed with another before. */
static bool change_phase(struct snapshot *snapshot, uint32_t rank)
{
    struct snapshot_operation *all = snapshot->nccl.operations.items;
    size_t count = snapshot->nccl.operations.count;
    if (rank == 0)
        all[count - 15].site = all[count - 10].site = 0;
    if (rank == 0)
        all[count - 14].site = 1;
    return true;
}

Test(waits, a_change_of_ways_that_went_well_is_not_blamed)
{
    add_job(planted(PLANTED_SKIP, 2, 3), change_phase);
    const char *text = compare();
    cr_assert(first_is("ranks", "[ 2 ]"), "%s", text);
}

static uint32_t node_start;

static bool keep_one_node(struct snapshot *snapshot, uint32_t rank)
{
    snapshot->local_size = node_size;
    free(snapshot->host);
    snapshot->host = strdup("node");
    return rank >= node_start && rank < node_start + node_size;
}

Test(waits, one_node_of_several_blames_no_victim)
{
    uint64_t seed = 4;
    for (int round = 0; round < 300; round++) {
        struct plan plan = {.tensor = 1 + chance_below(&seed, 4),
                            .data = 2 + chance_below(&seed, 2),
                            .stages = 1 + chance_below(&seed, 3),
                            .fault = chance_below(&seed, PLANTED_KINDS),
                            .place = chance_below(&seed, 64),
                            .lag = chance_below(&seed, 4)};
        uint32_t size = plan.tensor * plan.data * plan.stages;
        plan.culprit = chance_below(&seed, size);
        plan.timed_out = plan.fault && chance_below(&seed, 4) == 0;
        node_size = plan.tensor * (plan.stages > 1 && chance_below(&seed, 2) ? plan.data : 1);
        node_start = chance_below(&seed, size / node_size) * node_size;
        judging_reset();
        add_job(plan, keep_one_node);
        const char *text = compare();
        bool is_right =
            count_causes() == 1 && first_is("ranks", text_format("[ %u ]", plan.culprit).text);
        cr_assert(!count_causes() || is_right || strstr(text, "either may be"), "round %d\n%s",
                  round, text);
    }
}
