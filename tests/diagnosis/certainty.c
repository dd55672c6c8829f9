/* How sure a finding says that it is, and what makes it say nothing. */
#include "base/clock.h"
#include "snapshot/file.h"
#include "tests/diagnosis/stage.h"

static struct snapshot_stream *add_launch(struct stage *stage, int64_t ago)
{
    struct snapshot *snapshot = &stage->snapshot;
    const struct snapshot_kernel *kernel = snapshot->kernels.items;
    snapshot->time = 60 * SECOND;
    *vector_push(&snapshot->launches) = (struct snapshot_launch){.time = snapshot->time - ago,
                                                                 .call = strdup("cuLaunchKernel"),
                                                                 .kernel = strdup(stage->kernel),
                                                                 .stream = 1,
                                                                 .stream_id = 8,
                                                                 .grid = kernel->grid,
                                                                 .block = kernel->block};
    struct snapshot_stream *stream = vector_push(&snapshot->streams);
    *stream = (struct snapshot_stream){.handle = 1, .context = 7, .id = 8, .confirmed_busy = true};
    return stream;
}

Test(certainty, a_word_in_global_memory_may_yet_be_written)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_u32", .arguments = {FLAG, 9, OUT}};
    assert_at(stage_verdict(&stage), "proven", "false");
    add_launch(&stage, 3 * SECOND);
    cr_assert_eq(json_seconds(stage_verdict(&stage), "waited"), 3 * SECOND);
}

Test(certainty, a_call_is_held_only_by_a_kernel_of_its_own_context)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_u32", .arguments = {FLAG, 9, OUT}};
    stage_verdict(&stage);
    add_launch(&stage, 3 * SECOND);
    struct snapshot_call *call = vector_push(&stage.snapshot.calls);
    *call = (struct snapshot_call){.thread = 5,
                                   .call = strdup("cuLaunchKernel"),
                                   .since = 58 * SECOND,
                                   .waits_for_context = 6};
    cr_assert_null(json_get(stage_verdict(&stage), "held_call"));
    call->waits_for_context = 7;
    assert_at(stage_verdict(&stage), "held_thread", "5");
    cr_assert(strstr(text_at(stage.findings, "0.advice"), "CUDA_MODULE_LOADING"));
}

Test(certainty, an_empty_sample_is_no_end_unless_the_stream_agrees)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_u32", .arguments = {FLAG, 1, OUT}};
    stage_sample(&stage);
    cr_assert(vector_push(&stage.snapshot.samples));
    struct snapshot_stream *stream = add_launch(&stage, SECOND);
    assert_at(stage_verdict(&stage), "missing", "second-sample");
    stream->moved = true;
    assert_at(stage_verdict(&stage), "evidence", "kernel-finished");
}

Test(certainty, a_kernel_that_has_not_had_its_turn_gets_no_cause)
{
    SCOPED_STAGE struct stage stage = {.cubin = "looping90",
                                       .kernel = "work_beside_a_spin",
                                       .arguments = {FLAG, OUT, 1000000},
                                       .block = 64};
    for (size_t sample = 0; sample < 2; sample++) {
        stage.steps = 701;
        stage_sample(&stage);
    }
    assert_at(stage_verdict(&stage), "missing", "second-sample");
}

/* A lane just past a point of reconvergence looks like one that waits there, and a request for
 * registers may be about to succeed. */
Test(certainty, one_sample_proves_no_wait_for_lanes_or_registers)
{
    static const char *const cases[][2] = {
        {SOURCE_ROOT "/tests/recordings/warp_shuffle.warpspy", "warp-wait"},
        {SOURCE_ROOT "/tests/recordings/register_budget.warpspy", "register-wait"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_STAGE struct stage stage = {0};
        cr_assert(snapshot_load(cases[i][0], &stage.snapshot, NULL));
        size_t samples = stage.snapshot.samples.count;
        stage.snapshot.samples.count = 1;
        assert_at(stage_findings(&stage), "0.kind", cases[i][1]);
        assert_at(stage.findings, "0.proven", "false");
        stage.snapshot.samples.count = samples;
    }
}

Test(certainty, a_grid_barrier_is_not_proven_while_every_block_is_there)
{
    SCOPED_STAGE struct stage stage = {.cubin = "barriers90",
                                       .kernel = "grid_step",
                                       .arguments = {OUT},
                                       .grid = 3,
                                       .passed_barriers = 1};
    stage_write(&stage, OTHER + 4, 1);
    stage_sample(&stage);
    assert_at(stage_findings(&stage), "0.kind", "grid-wait");
    assert_at(stage.findings, "0.proven", "false");
}
