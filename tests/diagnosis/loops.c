/* endless-loop, long-loop and progressing, which the same code may be by its arguments. */
#include "tests/diagnosis/stage.h"

#define FLOAT_NAN 0x7fc00000
#define FLOAT_INFINITY 0x7f800000
#define FLOAT_THOUSAND 0x447a0000

static const char *const architectures[] = {"80", "90"};

static const struct {
    const char *family;
    const char *kernel;
    uint64_t arguments[4];
    const char *kind;
    const char *field;
    const char *value;
} cases[] = {
    {"looping", "stride", {OUT, 1000, 0}, "endless-loop", "reason", "unchanged"},
    {"looping", "stride", {OUT, 1000000, 3}, "progressing", "bound", "0xf4240"},
    {"looping", "stride", {OUT, UINT32_MAX, 2}, "long-loop", "role", "state"},
    {"looping", "stride_to_meet", {OUT, 4000000, 4}, "progressing", "evidence", "index"},
    {"looping", "stride_to_meet", {OUT, 4000001, 4}, "long-loop", "role", "state"},
    {"looping",
     "stride_to_meet",
     {OUT, UINT64_C(1) << 62, 1},
     "long-loop",
     "bound",
     "0x4000000000000000"},
    {"looping", "nested", {OUT, 10, 0, 100000}, "endless-loop", "proven", "true"},
    {"looping", "nested", {OUT, 10, 1, 100000}, "progressing", "bound", "0x186a0"},
    {"looping", "wrap", {OUT, 300, 255}, "endless-loop", "period", "256"},
    {"looping", "wrap", {OUT, 1 << 20, 0xffff}, "long-loop", "role", "state"},
    {"looping", "halve", {OUT, FLOAT_NAN}, "endless-loop", "reason", "nan"},
    {"looping", "halve", {OUT, FLOAT_INFINITY}, "endless-loop", "reason", "infinity"},
    {"looping", "bisect", {FLAG, 100, OUT}, "endless-loop", "reason", "unchanged"},
    {"looping", "narrow", {OUT, 300}, "endless-loop", "period", "64"},
    {"looping", "keep_rare_draws", {OUT, 1000, 1000}, "long-loop", "role", "state"},
    {"looping", "search_until_found", {FLAG, 77}, "long-loop", "role", "state"},
    {"looping", "search_in_block", {OUT, 77}, "long-loop", "role", "state"},
    {"looping", "stride_through", {OUT, 0x200100000, 4096}, "progressing", "bound", "0x200100000"},
    {"looping", "stride_far", {OUT, 4000000000, 1024}, "progressing", "evidence", "index"},
    {"looping", "stride_far", {OUT, 5000000000, 1024}, "long-loop", "role", "state"},
    {"looping", "signed_stride_far", {OUT, 2000000000, 1024}, "progressing", "evidence", "index"},
    {"looping", "signed_stride_far", {OUT, 3000000000, 1024}, "long-loop", "role", "state"},
    {"looping", "stride_to_zero", {OUT, 1, 1 << 30}, "endless-loop", "period", "4"},
    {"looping", "beat_for_ever", {OUT, 100000}, "endless-loop", "reason", "invariant"},
    {"looping", "beat_until_told", {OUT, 100000, FLAG}, "long-loop", "role", "state"},
    {"looping", "beat_a_while", {OUT, 100000, 1000}, "progressing", "evidence", "clock"},
    {"working", "forever", {0}, "endless-loop", "reason", "invariant"},
    {"working", "work_until_told", {OUT, FLAG, 1000}, "long-loop", "total_warps", "1"},
};

Test(loop, ends_or_not_by_what_decides_its_exit)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t j = 0; j < COUNT_OF(architectures); j++) {
            char cubin[sizeof "looping120"];
            snprintf(cubin, sizeof cubin, "%s%s", cases[i].family, architectures[j]);
            SCOPED_STAGE struct stage stage = {.cubin = cubin, .kernel = cases[i].kernel};
            memcpy(stage.arguments, cases[i].arguments, sizeof stage.arguments);
            json_object *finding = stage_verdict(&stage);
            cr_expect(strcmp(text_at(finding, "kind"), cases[i].kind) == 0 &&
                          strcmp(text_at(finding, cases[i].field), cases[i].value) == 0,
                      "case %zu in %s: %s", i, cubin, text_at(finding, "summary"));
            cr_expect_eq(json_length(stage.findings), 1);
        }
    }
}

static void link_parents(struct stage *stage, const uint32_t *parents, size_t count)
{
    memcpy(stage->global, parents, count * sizeof *parents);
}

Test(loop, names_the_links_of_a_cycle)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "looping90", .kernel = "climb", .arguments = {FLAG, OUT}};
    link_parents(&stage, (uint32_t[]){0, 4, 5, 2, 3, 3}, 6);
    json_object *finding = stage_verdict(&stage);
    assert_at(finding, "values", "[\"0x2\",\"0x5\",\"0x3\"]");
    assert_at(finding, "argument", "0");
    assert_at(finding, "proven", "true");
}

Test(loop, tells_a_link_to_itself_from_a_spin)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "looping90", .kernel = "climb", .arguments = {FLAG, OUT}};
    link_parents(&stage, (uint32_t[]){0, 2, 2}, 3);
    assert_at(stage_verdict(&stage), "reason", "links");
}

Test(loop, is_not_endless_while_its_links_are_rewritten)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "looping90", .kernel = "climb", .arguments = {FLAG, OUT}};
    link_parents(&stage, (uint32_t[]){0, 2, 1}, 3);
    stage_sample(&stage);
    link_parents(&stage, (uint32_t[]){0, 3, 0, 4, 3}, 5);
    assert_at(stage_verdict(&stage), "role", "state");
}

/* The lane that is looked at first has long reached the root. */
Test(loop, of_a_whole_warp_is_judged_by_every_lane)
{
    for (uint32_t cycles = 0; cycles < 2; cycles++) {
        SCOPED_STAGE struct stage stage = {
            .cubin = "looping90", .kernel = "climb_together", .arguments = {FLAG, OUT}};
        uint32_t parents[STAGE_GLOBAL_SIZE / sizeof(uint32_t)] = {[5] = 32};
        for (uint32_t node = 32; node + 1 < COUNT_OF(parents); node++)
            parents[node] = cycles && node == 34 ? 32 : node + 1;
        link_parents(&stage, parents, COUNT_OF(parents));
        json_object *finding = stage_verdict(&stage);
        assert_at(finding, "kind", cycles ? "endless-loop" : "long-loop");
        cr_expect_eq(json_length(json_get(finding, "values")), cycles ? 3 : 0);
    }
}

Test(loop, progresses_while_a_contended_word_changes)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "looping90", .kernel = "add_by_swap", .arguments = {FLAG, 1000000}};
    stage_sample(&stage);
    stage_write(&stage, FLAG, 0x4000000000000000);
    assert_at(stage_verdict(&stage), "evidence", "memory");
}

Test(loop, that_progresses_does_not_hide_a_wait_beside_it)
{
    SCOPED_STAGE struct stage stage = {.cubin = "looping90",
                                       .kernel = "work_beside_a_spin",
                                       .arguments = {FLAG, OUT, 1000000},
                                       .block = 64};
    assert_at(stage_verdict(&stage), "kind", "progressing");
    assert_at(stage.findings, "1.kind", "spin-wait");
    assert_at(stage.findings, "1.role", "state");
}

Test(loop, that_brings_a_word_nearer_its_bound_does_not_wait_for_it)
{
    static const char *const kernels[][2] = {{"take_tickets", "long-loop"},
                                             {"lock_by_adding", "spin-wait"}};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        SCOPED_STAGE struct stage stage = {.cubin = "looping90",
                                           .kernel = kernels[i][0],
                                           .arguments = {FLAG, UINT64_C(1) << 40, OUT}};
        stage_write(&stage, FLAG, 1000);
        stage_sample(&stage);
        stage_write(&stage, FLAG, 5000);
        assert_at(stage_verdict(&stage), "kind", kernels[i][1]);
    }
}

/* Whether it gets a cause at any place in its loop, while a word of its shared memory changes. */
static void expect_no_cause(const char *kernel, uint64_t steady, uint64_t changing)
{
    for (uint32_t steps = 700; steps < 740; steps++) {
        SCOPED_STAGE struct stage stage = {.cubin = "looping90",
                                           .kernel = kernel,
                                           .arguments = {OUT},
                                           .shared_bytes = 2 * STAGE_SHARED_START,
                                           .passed_barriers = UINT32_MAX,
                                           .steps = steps};
        stage_write(&stage, steady, 1);
        stage_sample(&stage);
        stage_write(&stage, changing, 1);
        assert_at(stage_verdict(&stage), "role", "state");
    }
}

Test(loop, of_a_block_may_keep_its_numbers_in_shared_memory)
{
    expect_no_cause("relax", STAGE_SHARED_START + 512, STAGE_SHARED_START + 64);
}

Test(loop, of_a_block_does_not_wait_for_what_it_writes_itself)
{
    expect_no_cause("topple", STAGE_SHARED_START + 256, STAGE_SHARED_START + 200);
}

Test(loop, may_write_what_ends_its_way_round_a_ring)
{
    for (uint64_t dealt = 0; dealt < 2; dealt++) {
        SCOPED_STAGE struct stage stage = {
            .cubin = "looping90", .kernel = "deal_round", .arguments = {FLAG, OUT, 1000}};
        link_parents(&stage, (uint32_t[]){1, 0}, 2);
        stage_write(&stage, OUT, UINT64_C(0x900000009));
        stage_sample(&stage);
        stage_write(&stage, OUT, UINT64_C(0x900000009) - dealt);
        json_object *finding = stage_verdict(&stage);
        assert_at(finding, "kind", dealt ? "long-loop" : "endless-loop");
        cr_expect_not(json_boolean(finding, "proven"));
    }
}

Test(loop, that_can_go_round_without_a_step_must_be_seen_to_make_some)
{
    for (uint32_t round = 0; round < 2 * 40; round++) {
        SCOPED_STAGE struct stage stage = {.cubin = "looping90",
                                           .kernel = "retry_without_a_step",
                                           .arguments = {OUT, 1000000, round % 2 ? UINT32_MAX : 0},
                                           .steps = 700 + round / 2};
        assert_at(stage_verdict(&stage), "kind", round % 2 ? "long-loop" : "progressing");
    }
}

Test(loop, without_a_bound_is_no_nearer_its_end_for_passing_a_wait)
{
    SCOPED_STAGE struct stage stage = {
        .cubin = "looping90", .kernel = "meet_until_converged", .arguments = {OTHER, FLAG}};
    stage_write(&stage, OTHER, FLOAT_NAN);
    stage_sample(&stage);
    stage_write(&stage, FLAG, 9);
    assert_at(stage_verdict(&stage), "kind", "long-loop");
}

Test(loop, over_reals_is_seen_to_run_from_any_two_places)
{
    for (uint32_t steps = 700; steps < 720; steps++) {
        SCOPED_STAGE struct stage stage = {.cubin = "looping90",
                                           .kernel = "integrate_beside_a_spin",
                                           .arguments = {FLAG, OUT, FLOAT_THOUSAND},
                                           .block = 64,
                                           .steps = steps};
        stage_sample(&stage);
        stage.steps += steps % 3;
        assert_at(stage_verdict(&stage), "kind", "long-loop");
    }
}

Test(loop, is_not_held_by_a_barrier_that_it_leaves)
{
    SCOPED_STAGE struct stage stage = {.cubin = "looping90",
                                       .kernel = "exchange_until_done",
                                       .arguments = {OUT},
                                       .block = 64,
                                       .passed_barriers = 4};
    stage_sample(&stage);
    stage.passed_barriers = 7;
    assert_at(stage_verdict(&stage), "kind", "long-loop");
}

Test(loop, of_nccl_is_a_wait_for_other_ranks_only_while_its_waits_stand)
{
    for (uint64_t arrivals = 0; arrivals < 10; arrivals += 9) {
        SCOPED_STAGE struct stage stage = {
            .cubin = "looping90", .kernel = "ncclDevKernel_Meet", .arguments = {OTHER, FLAG}};
        stage_write(&stage, OTHER, FLOAT_NAN);
        stage_sample(&stage);
        stage_write(&stage, FLAG, arrivals);
        assert_at(stage_verdict(&stage), "kind", arrivals ? "long-loop" : "collective-wait");
    }
}
