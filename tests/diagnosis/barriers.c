#include "tests/diagnosis/stage.h"

enum {
    FULL = STAGE_SHARED_START + 0x1000,
    EMPTY = FULL + 32,
};

/* Words that were read on an H100. */
#define SEVEN_EXPECTED_THREE_PENDING UINT64_C(0x7fffe800001ffff2)
#define SHORT_OF_1024_BYTES UINT64_C(0x000003ff801ffffe)

#define ONE_EXPECTED_ONE_PENDING UINT64_C(0x7ffff800001ffffe)

Test(mbarrier, puts_a_byte_count_before_the_barrier_behind_it)
{
    SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                       .kernel = "pipeline",
                                       .arguments = {FLAG, OUT, 9},
                                       .block = 128,
                                       .passed_barriers = 1,
                                       .steps = 1500};
    for (uint64_t slot = 0; slot < 4; slot++)
        stage_write(&stage, EMPTY + 8 * slot, ONE_EXPECTED_ONE_PENDING);
    stage_write(&stage, FULL, SHORT_OF_1024_BYTES);
    json_object *finding = stage_verdict(&stage);
    assert_at(finding, "kind", "mbarrier-wait");
    assert_at(finding, "address", "0x1400");
    assert_at(finding, "expected_arrivals", "1");
    assert_at(finding, "pending_arrivals", "0");
    assert_at(finding, "pending_bytes", "1024");
    assert_at(finding, "warps", "3");
    assert_at(stage.findings, "1.address", "0x1420");
}

Test(mbarrier, counts_arrivals_through_a_library_loop)
{
    static const char *const cubins[] = {"barriers90", "barriers100", "barriers120"};
    for (size_t i = 0; i < COUNT_OF(cubins); i++) {
        SCOPED_STAGE struct stage stage = {.cubin = cubins[i],
                                           .kernel = "library_barrier",
                                           .arguments = {OUT},
                                           .passed_barriers = 1};
        stage_write(&stage, STAGE_SHARED_START, SEVEN_EXPECTED_THREE_PENDING);
        json_object *finding = stage_verdict(&stage);
        assert_at(finding, "summary",
                  "the mbarrier at shared 0x400 in block 0 still lacks 3 of 7 arrivals");
        assert_at(finding, "phase", "0");
    }
}

Test(mbarrier, notices_a_word_that_was_never_initialized)
{
    SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                       .kernel = "library_barrier",
                                       .arguments = {OUT},
                                       .passed_barriers = 1};
    cr_expect(strstr(text_at(stage_verdict(&stage), "summary"), "not initialized"));
}

Test(barrier, reads_each_warps_id_from_its_registers)
{
    static const char *const cubins[] = {"barriers80", "barriers90", "barriers100", "barriers120"};
    for (size_t i = 0; i < COUNT_OF(cubins); i++) {
        SCOPED_STAGE struct stage stage = {.cubin = cubins[i],
                                           .kernel = "barrier_by_role",
                                           .arguments = {OUT, 1, 64, 99},
                                           .grid = 2,
                                           .block = 256};
        assert_at(stage_verdict(&stage), "barriers", "[1,2,3,4,5,6,7,8]");
        assert_at(stage.findings, "0.blocks", "2");
    }
}

Test(barrier, counts_a_warp_that_has_exited)
{
    SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                       .kernel = "barrier_by_role",
                                       .arguments = {OUT, 0, 128, 2},
                                       .block = 128};
    json_object *finding = stage_verdict(&stage);
    assert_at(finding, "summary",
              "the warps of block 0 wait at barrier 1, which needs 128 threads and has 96; 1 warp "
              "exited");
    assert_at(finding, "at_barriers.0.warps", "[0,1,3]");
    assert_at(finding, "exited_warps", "[2]");
}

Test(barrier, is_not_blamed_by_one_sample_when_all_have_arrived)
{
    SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                       .kernel = "barrier_by_role",
                                       .arguments = {OUT, 0, 128, 99},
                                       .block = 128};
    stage_sample(&stage);
    assert_at(stage_findings(&stage), "0.kind", "unknown");
}

Test(cluster, says_where_the_missing_block_is)
{
    SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                       .kernel = "late_block",
                                       .arguments = {FLAG},
                                       .grid = 2,
                                       .cluster = 2};
    json_object *finding = stage_verdict(&stage);
    assert_at(finding, "kind", "cluster-wait");
    assert_at(finding, "waiting_blocks", "[[0,0,0]]");
    assert_at(finding, "missing_blocks", "[[1,0,0]]");
    assert_at(stage.findings, "1.kind", "spin-wait");
}

Test(cluster, notices_a_block_that_has_exited)
{
    SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                       .kernel = "late_block",
                                       .arguments = {FLAG},
                                       .grid = 2,
                                       .cluster = 2,
                                       .resident = 1};
    assert_at(stage_verdict(&stage), "missing_blocks", "[[1,0,0]]");
}

Test(mbarrier, is_no_cause_for_a_thread_that_is_back_at_the_same_phase)
{
    for (uint64_t gain = 0; gain < 2; gain++) {
        SCOPED_STAGE struct stage stage = {
            .cubin = "barriers90", .kernel = "tiles_until", .arguments = {FLAG, OUT, 1000}};
        stage_write(&stage, STAGE_SHARED_START, SHORT_OF_1024_BYTES);
        stage_sample(&stage);
        stage_write(&stage, FLAG, gain);
        assert_at(stage_verdict(&stage), "kind", gain ? "long-loop" : "mbarrier-wait");
    }
}

Test(mbarrier, is_no_cause_while_a_lane_of_the_warp_works)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "barriers90", .kernel = "producer_lane", .arguments = {FLAG, OUT, 1000000}};
    stage_write(&stage, STAGE_SHARED_START, ONE_EXPECTED_ONE_PENDING);
    stage_write(&stage, FLAG, 1);
    stage_sample(&stage);
    assert_at(stage_findings(&stage), "0.missing", "second-sample");

    /* In a large grid, the lane that works is not among those that are looked at again. */
    stage_sample(&stage);
    vector_each (probe, &stage.snapshot.samples.items[1].probes)
        probe->registers.count *= probe->lane > 0;
    assert_at(stage_verdict(&stage), "proven", "false");
}

Test(mbarrier, does_not_hide_a_lane_that_spins)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "barriers90", .kernel = "producer_lane", .arguments = {FLAG, OUT, 1}};
    stage_write(&stage, STAGE_SHARED_START, ONE_EXPECTED_ONE_PENDING);
    json_object *finding = stage_verdict(&stage);
    assert_at(finding, "kind", "spin-wait");
    assert_at(finding, "proven", "false");
    assert_at(finding, "parked_lanes", "0xfffffffe");
}

Test(mbarrier, is_no_cause_while_the_producer_waits_for_an_earlier_kernel)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "barriers90", .kernel = "dependent_pipeline", .arguments = {OUT}, .block = 64};
    stage_write(&stage, STAGE_SHARED_START, ONE_EXPECTED_ONE_PENDING);
    assert_at(stage_verdict(&stage), "summary",
              "the kernel waits for the one before it in its stream to finish");
    assert_at(stage.findings, "1.kind", "mbarrier-wait");
    assert_at(stage.findings, "1.role", "victim");
}

Test(cluster, blames_a_pause_only_if_it_outlasts_the_samples)
{
    for (uint64_t steps = 0; steps < 200; steps += 100) {
        SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                           .kernel = "paced_cluster",
                                           .arguments = {FLAG, 1000, 1000000},
                                           .grid = 2,
                                           .cluster = 2};
        stage_sample(&stage);
        stage_write(&stage, FLAG, steps);
        assert_at(stage_verdict(&stage), "kind", steps ? "progressing" : "cluster-wait");
    }
}

Test(barrier, is_the_cause_unless_a_polling_warp_can_reach_it)
{
    static const char *const cases[][3] = {{"meet_alone", "barrier-wait", "mbarrier-wait"},
                                           {"meet_producer", "mbarrier-wait", "barrier-wait"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_STAGE struct stage stage = {
            .cubin = "barriers90", .kernel = cases[i][0], .arguments = {OUT}, .block = 96};
        stage_write(&stage, STAGE_SHARED_START, ONE_EXPECTED_ONE_PENDING);
        assert_at(stage_verdict(&stage), "kind", cases[i][1]);
        assert_at(stage.findings, "1.kind", cases[i][2]);
        assert_at(stage.findings, "1.role", "victim");
    }
}

Test(order, a_block_that_is_stuck_by_itself_comes_before_those_that_spin)
{
    for (uint64_t piped = 0; piped < 2; piped++) {
        SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                           .kernel = "split_tiles",
                                           .arguments = {FLAG, 2, 0, piped},
                                           .grid = 3,
                                           .block = 64};
        stage_write(&stage, STAGE_SHARED_START, ONE_EXPECTED_ONE_PENDING);
        stage_write(&stage, FLAG, 1);
        json_object *finding = stage_verdict(&stage);
        assert_at(finding, "kind", piped ? "mbarrier-wait" : "spin-wait");
        assert_at(finding, "block", "[2,0,0]");
        assert_at(finding, "proven", "true");
    }
}

Test(order, a_flag_or_a_lock_comes_before_the_mbarrier_that_it_starves)
{
    for (uint64_t locks = 0; locks < 2; locks++) {
        SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                           .kernel = "split_tiles",
                                           .arguments = {FLAG, 99, locks, 1},
                                           .grid = 3,
                                           .block = 64};
        stage_write(&stage, STAGE_SHARED_START, ONE_EXPECTED_ONE_PENDING);
        stage_write(&stage, FLAG, 1);
        assert_at(stage_verdict(&stage), "kind", "spin-wait");
    }
}
