#include "base/clock.h"
#include "tests/diagnosis/stage.h"

#define FLAG_TEXT "0x7f8000000000"

static const char *const cubins[] = {"polling80", "polling90", "polling100", "polling120"};

/* Wherever in its loop a thread is found, and whatever the loop has done to its registers. */
Test(spin, names_the_word_from_every_place_in_the_loop)
{
    static const char *const kernels[] = {"poll_u8",  "poll_s16",   "poll_u32",
                                          "poll_u64", "poll_float", "poll_double"};
    for (size_t round = 0; round < COUNT_OF(cubins) * COUNT_OF(kernels) * 5; round++) {
        SCOPED_STAGE struct stage stage = {.cubin = cubins[round % 4],
                                           .kernel = kernels[round / 4 % 6],
                                           .arguments = {FLAG, 9, OUT},
                                           .steps = 40 + (uint32_t)round / 24};
        stage_write(&stage, FLAG, 5);
        json_object *finding = stage_verdict(&stage);
        assert_at(finding, "kind", "spin-wait");
        assert_at(finding, "address", FLAG_TEXT);
        assert_at(finding, "value", "0x5");
        assert_at(finding, "compared_with", "0x9");
        assert_at(finding, "until", "==");
        assert_at(finding, "argument", "0");
        cr_assert_eq(json_boolean(finding, "unverified"), round % 4 != 1);
    }
}

Test(spin, names_the_word_after_one_stall_of_the_gpu)
{
    SCOPED_STAGE struct stage stage = {
        .kernel = "poll_u32", .arguments = {FLAG, 9, OUT}, .patience = SECOND, .stalls = 1};
    stage_write(&stage, FLAG, 5);
    stage_sample(&stage);
    cr_assert_eq(stage.stalls, 0);
    cr_assert_eq(stage.snapshot.notes.count, 0);
    assert_at(json_at(stage_findings(&stage), 0), "value", "0x5");
}

Test(spin, gives_up_on_a_gpu_that_keeps_stalling)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_u32",
                                       .arguments = {FLAG, 9, OUT},
                                       .grid = 8,
                                       .patience = MILLISECOND,
                                       .stalls = 8};
    stage_sample(&stage);
    cr_assert_geq(stage.stalls, 6);
    cr_assert_eq(stage.snapshot.notes.count, 1);
    cr_assert(strstr(stage.snapshot.notes.items[0], "ran out"));
}

Test(spin, sees_through_pauses_counters_and_libraries)
{
    static const char *const kernels[] = {
        "poll_bits",       "poll_with_retries",   "poll_with_pause",
        "wait_for_atomic", "wait_for_semaphore",  "poll_by_vote",
        "poll_by_block",   "poll_through_shared", "poll_between_fences"};
    for (size_t round = 0; round < COUNT_OF(cubins) * COUNT_OF(kernels) * 3; round++) {
        SCOPED_STAGE struct stage stage = {.cubin = cubins[round % 4],
                                           .kernel = kernels[round / 4 % 9],
                                           .block = 64,
                                           .arguments = {FLAG, OUT, 30},
                                           .steps = 400 + 7 * (uint32_t)(round / 36),
                                           .passed_barriers = UINT32_MAX};
        json_object *finding = stage_verdict(&stage);
        cr_assert_str_eq(text_at(finding, "kind"), "spin-wait", "%s in %s: %s", stage.kernel,
                         stage.cubin, text_at(finding, ""));
        assert_at(finding, "address", FLAG_TEXT);
        assert_at(finding, "value", "0x0");
    }
}

Test(spin, sees_through_a_timeout_in_seconds)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_for_a_minute", .arguments = {FLAG, OUT}};
    assert_at(stage_verdict(&stage), "address", FLAG_TEXT);
}

Test(spin, puts_a_flag_before_the_hosts_abort_flag)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_unless_aborted", .arguments = {OTHER, FLAG}};
    *vector_push(&stage.snapshot.allocations) =
        (struct snapshot_allocation){OTHER, 4, strdup("cuMemHostAlloc")};
    assert_at(stage_verdict(&stage), "address", FLAG_TEXT);
    assert_at(stage.findings, "0.also_polls.0.address", "0x7f8000001000");
}

Test(spin, follows_unoptimized_code)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "debug90", .kernel = "poll_u32", .arguments = {FLAG, 9, OUT}};
    assert_at(stage_verdict(&stage), "address", FLAG_TEXT);
    assert_at(stage.findings, "0.compared_with", "0x9");
}

Test(spin, says_what_would_end_it)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_constant", .arguments = {FLAG, OUT}};
    stage_write(&stage, FLAG + 12, 3);
    assert_at(stage_verdict(&stage), "summary",
              "warp 0 of block 0 spins on 0x7f800000000c (argument 0 + 12 bytes), which holds 3, "
              "until it is >= 7");

    SCOPED_STAGE struct stage bits = {.kernel = "poll_bits", .arguments = {FLAG, OUT}};
    assert_at(stage_verdict(&bits), "mask", "0x4");
}

Test(spin, picks_the_tested_word_of_a_vector)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_vector", .arguments = {FLAG, 6, OUT}};
    stage_write(&stage, FLAG, UINT64_C(5) << 32 | 77);
    assert_at(stage_verdict(&stage), "address", "0x7f8000000004");
    assert_at(stage.findings, "0.value", "0x5");
}

Test(spin, picks_the_missing_word_of_a_scan)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_in_turn", .arguments = {FLAG, 40, OUT}};
    for (uint64_t i = 0; i < 40; i++)
        stage_write(&stage, FLAG + 4 * i, i != 17);
    assert_at(stage_verdict(&stage), "kind", "spin-wait");
    assert_at(stage.findings, "0.argument_offset", "68");
}

Test(spin, follows_a_pointer_in_a_callee)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_in_callee", .arguments = {OTHER, 4}};
    stage_write(&stage, OTHER, FLAG);
    stage_write(&stage, OTHER + 24, 100);
    stage_write(&stage, FLAG, 60);
    assert_at(stage_verdict(&stage), "address", FLAG_TEXT);
    assert_at(stage.findings, "0.value", "0x3c");
    cr_expect_null(json_get(json_at(stage.findings, 0), "argument"));
    cr_expect_null(json_get(json_at(stage.findings, 0), "compared_with"));
}

Test(spin, names_a_variable)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_variable", .arguments = {OUT}};
    assert_at(stage_verdict(&stage), "variable", "ready");
}

Test(spin, knows_a_lock)
{
    static const char *const kernels[] = {"lock_by_swap", "lock_by_exchange"};
    for (size_t round = 0; round < COUNT_OF(cubins) * COUNT_OF(kernels); round++) {
        SCOPED_STAGE struct stage stage = {
            .cubin = cubins[round % 4], .kernel = kernels[round / 4], .arguments = {FLAG, OUT}};
        stage_write(&stage, FLAG, 1);
        assert_at(stage_verdict(&stage), "lock", "true");
        assert_at(stage.findings, "0.address", FLAG_TEXT);
        assert_at(stage.findings, "0.value", "0x1");
    }
}

Test(spin, polls_shared_memory)
{
    SCOPED_STAGE struct stage stage = {
        .kernel = "poll_shared", .arguments = {OUT}, .passed_barriers = 1};
    stage_write(&stage, STAGE_SHARED_START, 2);
    assert_at(stage_verdict(&stage), "space", "shared");
    assert_at(stage.findings, "0.address", "0x400");
}

Test(spin, finds_one_lane_behind_a_shuffle)
{
    SCOPED_STAGE struct stage stage = {
        .kernel = "poll_from_one_lane", .arguments = {FLAG, OUT}, .grid = 3};
    assert_at(stage_verdict(&stage), "lanes", "0x20");
    assert_at(stage.findings, "0.parked_lanes", "0xffffffdf");
    assert_at(stage.findings, "0.blocks", "3");
    cr_expect_eq(json_length(stage.findings), 1);
}

Test(spin, says_what_a_core_without_memory_cannot_tell)
{
    SCOPED_STAGE struct stage stage = {
        .kernel = "poll_u32", .arguments = {FLAG, 9, OUT}, .without_memory = true};
    stage_write(&stage, FLAG, 4);
    stage_sample(&stage);
    json_object *finding = json_at(stage_findings(&stage), 0);
    assert_at(finding, "value", "0x4");

    /* Before the read, the register that it fills may hold anything. */
    struct snapshot_sample *sample = stage.snapshot.samples.items;
    sample->warps.items->pc = sample->probes.items->pc =
        json_hex(member_at(finding, "details.0"), "pc");
    finding = json_at(stage_findings(&stage), 0);
    assert_at(finding, "address", FLAG_TEXT);
    cr_expect_null(json_get(finding, "value"));
    cr_expect(strstr(text_at(finding, "notes"), "not in the snapshot"));
    cr_expect(strstr(text_at(finding, "notes"), "one sample"));
}

Test(residency, counts_the_blocks_at_a_barrier)
{
    static const struct {
        const char *kernel;
        uint64_t address;
        uint64_t value;
    } cases[] = {
        {"meet_by_library", OTHER + 4, 0x80000000 - 9 + 3},
        {"meet_by_sense", FLAG, 4},
        {"meet_by_flags", FLAG, 0x100000001},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_STAGE struct stage stage = {.kernel = cases[i].kernel,
                                           .arguments = {FLAG, OTHER, OUT},
                                           .grid = 10,
                                           .block = 64,
                                           .resident = 4,
                                           .passed_barriers = i == 0};
        stage_write(&stage, cases[i].address, cases[i].value);
        stage_write(&stage, FLAG + 8, 0x100000001);
        json_object *finding = stage_verdict(&stage);
        assert_at(finding, "kind", "not-resident");
        assert_at(finding, "resident_blocks", "4");
        assert_at(finding, "total_blocks", "10");
        assert_at(finding, "limited_by", "threads");
        assert_at(finding, "warps_behind", "4");
        assert_at(stage.findings, "1.role", "victim");
    }
}

Test(residency, names_shared_memory)
{
    SCOPED_STAGE struct stage stage = {.kernel = "meet_by_sense",
                                       .arguments = {FLAG, OTHER, OUT},
                                       .grid = 10,
                                       .resident = 4,
                                       .shared_bytes = 100 * 1024};
    assert_at(stage_verdict(&stage), "limited_by", "shared-memory");
}

Test(residency, is_not_blamed_for_a_flag_or_a_ticket)
{
    static const char *const kernels[] = {"poll_bits", "lock_by_ticket", "poll_after_roll_call"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        SCOPED_STAGE struct stage stage = {.kernel = kernels[i],
                                           .arguments = {FLAG, OTHER, OUT},
                                           .grid = 10,
                                           .block = 64,
                                           .resident = 4};
        stage_write(&stage, FLAG, 72);
        assert_at(stage_verdict(&stage), "kind", "spin-wait");
        cr_expect(strstr(text_at(stage.findings, "0.notes"), "no room"));
    }
}

Test(residency, is_not_blamed_when_the_absent_blocks_have_finished)
{
    SCOPED_STAGE struct stage stage = {.kernel = "meet_by_sense",
                                       .arguments = {FLAG, OTHER, OUT},
                                       .grid = 10,
                                       .block = 64,
                                       .resident = 4,
                                       .first_block = 6};
    assert_at(stage_verdict(&stage), "kind", "spin-wait");
}

/* With two words for each tile, an earlier block's entry lies where an absent one's could. */
Test(residency, is_not_blamed_for_a_look_back)
{
    SCOPED_STAGE struct stage stage = {.kernel = "look_back",
                                       .arguments = {FLAG},
                                       .grid = 100,
                                       .block = 64,
                                       .resident = 4,
                                       .first_block = 10};
    assert_at(stage_verdict(&stage), "kind", "spin-wait");
}

Test(spin, that_changes_its_word_shows_the_value_that_was_sampled)
{
    SCOPED_STAGE struct stage stage = {.kernel = "lock_by_adding", .arguments = {FLAG, OUT}};
    stage_write(&stage, FLAG, 1000);
    assert_contains(text_at(stage_verdict(&stage), "summary"), "which holds 1000");
}

Test(spin, may_draw_a_random_backoff)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "looping90", .kernel = "random_backoff", .arguments = {FLAG, OUT, 1024}};
    stage_write(&stage, FLAG, 1);
    assert_at(stage_verdict(&stage), "kind", "spin-wait");
}
