#include "tests/diagnosis/stage.h"

static void link_ring(struct stage *stage, uint64_t first, uint64_t stride, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        stage_write(stage, FLAG + stride * i, first + (i + 1) % count * (first ? stride : 1));
}

Test(progress, is_seen_in_loops_that_work)
{
    static const char *const cubins[] = {"working80", "working90", "working100", "working120"};
    static const struct {
        const char *kernel;
        uint64_t arguments[4];
    } cases[] = {
        {"chase", {FLAG, OUT, 1000000}},
        {"iterate_unless_told", {FLAG, OUT, 1000000}},
        {"delay", {1000000}},
        {"product", {FLAG, FLAG, OUT, 1000000}},
        {"tensor_product", {FLAG, FLAG, OUT, 1000000}},
    };
    for (size_t round = 0; round < COUNT_OF(cubins) * COUNT_OF(cases); round++) {
        SCOPED_STAGE struct stage stage = {.cubin = cubins[round % 4],
                                           .kernel = cases[round / 4].kernel,
                                           .passed_barriers = UINT32_MAX};
        memcpy(stage.arguments, cases[round / 4].arguments, sizeof stage.arguments);
        if (round / 4 == 0)
            link_ring(&stage, 0, 4, 7);
        json_object *finding = stage_verdict(&stage);
        cr_assert_str_eq(text_at(finding, "kind"), "progressing", "%s in %s: %s", stage.kernel,
                         stage.cubin, text_at(finding, ""));
        cr_assert_eq(json_length(stage.findings), 1);
    }
}

Test(progress, is_not_seen_in_a_ring_of_volatile_links)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "working90", .kernel = "walk", .arguments = {FLAG, OUT}};
    link_ring(&stage, FLAG, 8, 7);
    assert_at(stage_verdict(&stage), "reason", "links");
    assert_at(stage.findings, "0.proven", "false");
}

Test(progress, is_seen_in_a_polled_word_that_moves)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_u32", .arguments = {FLAG, 9, OUT}};
    stage_sample(&stage);
    stage_write(&stage, FLAG, 1);
    assert_at(stage_verdict(&stage), "evidence", "memory");
}

Test(progress, is_seen_in_blocks_that_retire)
{
    SCOPED_STAGE struct stage stage = {
        .kernel = "poll_bits", .arguments = {FLAG, OUT}, .grid = 100, .resident = 4};
    stage_sample(&stage);
    stage.first_block = 3;
    assert_at(
        stage_verdict(&stage), "summary",
        "slow, not stuck: within 50 ms, 3 blocks finished and 3 started; roughly 1.5 s to go");
}

Test(progress, is_seen_in_a_kernel_that_ends_or_starts)
{
    for (uint64_t first = 0; first < 2; first++) {
        SCOPED_STAGE struct stage stage = {.kernel = "poll_u32", .arguments = {FLAG, 1, OUT}};
        stage_write(&stage, FLAG, first);
        stage_sample(&stage);
        stage_write(&stage, FLAG, !first);
        assert_at(stage_verdict(&stage), "evidence", first ? "kernel-started" : "kernel-finished");
    }
}

Test(unknown, is_the_verdict_on_work_in_one_sample)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "working90", .kernel = "chase", .arguments = {FLAG, OUT, 1000000}};
    stage_sample(&stage);
    assert_at(stage_findings(&stage), "0.kind", "unknown");
    assert_at(stage.findings, "0.missing", "second-sample");
}

Test(unknown, is_the_verdict_at_a_breakpoint)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_u32", .arguments = {FLAG, 9, OUT}};
    stage_sample(&stage);
    stage.snapshot.samples.items->warps.items->at_breakpoint = true;
    assert_at(stage_findings(&stage), "0.kind", "unknown");
}

/* A retry counter must not pass for work. */
Test(unknown, is_the_verdict_without_the_code)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_with_retries", .arguments = {FLAG, OUT}};
    assert_at(stage_verdict(&stage), "kind", "spin-wait");
    stage.snapshot.images.items->elf.size = 0;
    assert_at(stage_findings(&stage), "0.missing", "code");
}
