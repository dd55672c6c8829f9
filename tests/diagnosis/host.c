#include "base/clock.h"
#include "tests/diagnosis/stage.h"

enum {
    WAIT_EQUAL = 1
};

static void take_empty_samples(struct stage *stage)
{
    cr_assert(vector_extend(&stage->snapshot.samples, 2));
    stage->snapshot.time = stage->snapshot.samples.items->time = 60 * SECOND;
}

static struct snapshot_wait *add_wait(struct stage *stage, struct snapshot_wait wait)
{
    *vector_push(&stage->snapshot.streams) =
        (struct snapshot_stream){.handle = wait.stream, .confirmed_busy = true};
    struct snapshot_wait *added = vector_push(&stage->snapshot.waits);
    *added = wait;
    return added;
}

Test(stream, puts_a_value_before_the_event_behind_it)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    add_wait(&stage, (struct snapshot_wait){
                         .kind = SNAPSHOT_WAIT_EVENT, .stream = 0x20, .source_stream = 0x10});
    add_wait(&stage, (struct snapshot_wait){.stream = 0x10,
                                            .address = FLAG,
                                            .width = 4,
                                            .flags = WAIT_EQUAL,
                                            .wanted = 7,
                                            .current_known = true,
                                            .current = 9});
    *vector_push(&stage.snapshot.calls) =
        (struct snapshot_call){.thread = 42, .call = strdup("cuStreamSynchronize")};
    json_object *findings = stage_findings(&stage);
    assert_at(findings, "0.summary",
              "stream 0x10 waits for the word at 0x7f8000000000 to equal 7; it holds 9");
    assert_at(findings, "0.value", "0x7");
    assert_at(findings, "0.thread", "42");
    assert_at(findings, "0.call", "cuStreamSynchronize");
    assert_at(findings, "1.role", "victim");
}

Test(stream, passes_over_a_wait_that_is_met)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    /* The driver compares cyclically. */
    struct snapshot_wait *wait = add_wait(
        &stage,
        (struct snapshot_wait){
            .stream = 0x10, .width = 4, .wanted = UINT32_MAX, .current_known = true, .current = 2});
    assert_at(stage_findings(&stage), "0.kind", "unknown");
    wait->wanted = 3;
    assert_at(stage_findings(&stage), "0.kind", "stream-wait");
}

Test(stream, blames_a_host_function_only_once_it_runs)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    struct snapshot_wait *wait = add_wait(
        &stage, (struct snapshot_wait){
                    .kind = SNAPSHOT_WAIT_CALLBACK, .stream = 1, .symbol = strdup("_Z6reportPv")});
    assert_at(stage_findings(&stage), "0.kind", "unknown");
    wait->running_thread = 43;
    assert_at(stage_findings(&stage), "0.function", "report");
}

Test(stream, blames_a_wait_behind_which_a_burst_has_just_come_to_a_halt)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    int64_t burst = stage.snapshot.time - 5 * MILLISECOND;
    add_wait(&stage, (struct snapshot_wait){.time = burst, .stream = 0x10});
    for (int i = 0; i < 2; i++)
        *vector_push(&stage.snapshot.launches) =
            (struct snapshot_launch){.time = burst, .thread = 42, .stream = 0x10};
    struct snapshot_call *call = vector_push(&stage.snapshot.calls);
    *call = (struct snapshot_call){.thread = 42, .call = strdup("cuLaunchKernel"), .since = burst};
    assert_at(stage_findings(&stage), "0.kind", "progressing");
    call->since += MILLISECOND;
    assert_at(stage_findings(&stage), "0.kind", "stream-wait");
    call->thread++;
    assert_at(stage_findings(&stage), "0.kind", "progressing");
    call->thread--;
    *vector_push(&stage.snapshot.launches) = (struct snapshot_launch){
        .time = stage.snapshot.time + MILLISECOND, .thread = 42, .stream = 0x10, .finished = true};
    assert_at(stage_findings(&stage), "0.kind", "progressing");
}

Test(idle, lists_the_last_launches)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    struct snapshot_launch *launch = vector_push(&stage.snapshot.launches);
    *launch = (struct snapshot_launch){.time = SECOND, .kernel = strdup("_Z5scalePf")};
    assert_at(stage_findings(&stage), "0.kind", "idle");
    assert_at(stage.findings, "0.last_launches.0.kernel", "scale");
    launch->time = 61 * SECOND;
    assert_at(stage_findings(&stage), "0.kind", "progressing");
}

Test(idle, is_not_claimed_when_a_launch_ran_during_a_single_sample)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    stage.snapshot.samples.count = 1;
    struct snapshot_launch *launch = vector_push(&stage.snapshot.launches);
    *launch = (struct snapshot_launch){.time = stage.snapshot.time - SECOND, .finished = true};
    assert_at(stage_findings(&stage), "0.kind", "idle");
    launch->time = stage.snapshot.time + MILLISECOND;
    assert_at(stage_findings(&stage), "0.evidence", "launches");
}

Test(idle, is_not_claimed_between_the_steps_of_a_loop)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    for (int64_t back = 10; back > 0; back--)
        vector_push(&stage.snapshot.launches)->time = stage.snapshot.time - back * 20 * MILLISECOND;
    assert_at(stage_findings(&stage), "0.evidence", "launches");
    stage.snapshot.time += 100 * MILLISECOND;
    assert_at(stage_findings(&stage), "0.kind", "idle");
}

Test(idle, is_not_claimed_amid_a_burst_whose_launches_share_a_time)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    vector_push(&stage.snapshot.launches)->time = stage.snapshot.time - 8 * MILLISECOND;
    assert_at(stage_findings(&stage), "0.kind", "idle");
    vector_push(&stage.snapshot.launches)->time = stage.snapshot.time - 8 * MILLISECOND;
    assert_at(stage_findings(&stage), "0.evidence", "launches");
    stage.snapshot.time += 10 * MILLISECOND;
    assert_at(stage_findings(&stage), "0.kind", "idle");
}

Test(idle, is_not_claimed_of_a_gpu_that_could_not_be_read)
{
    SCOPED_STAGE struct stage stage = {.snapshot.unavailable = strdup("no debugger library")};
    cr_assert(vector_push(&stage.snapshot.streams));
    assert_at(stage_findings(&stage), "0.missing", "gpu");
}

Test(host, knows_a_graph_and_its_stack)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_bits", .arguments = {FLAG, OUT}};
    struct snapshot_launch *launch = vector_push(&stage.snapshot.launches);
    launch->call = strdup("cuGraphLaunch");
    cr_assert(vector_append(&launch->stack, strdup("replay+0x1c")));
    assert_at(stage_verdict(&stage), "graph", "true");
    assert_at(stage.findings, "0.launch_stack.0", "replay+0x1c");
}

Test(host, suspects_the_node_only_for_its_own_errors)
{
    SCOPED_STAGE struct stage stage = {.kernel = "poll_bits", .arguments = {FLAG, OUT}};
    cr_expect_null(json_get(stage_verdict(&stage), "node"));
    struct snapshot_health *health = &stage.snapshot.devices.items->health;
    health->available = true;
    assert_at(stage_verdict(&stage), "node", "unknown");
    cr_expect_eq(json_length(json_get(stage_verdict(&stage), "node_checked")), 1);
    health->log_read = true;
    static const uint32_t blameless[] = {11, 13, 25, 31, 32, 37, 43, 45, 63, 69, 80, 106, 107};
    for (size_t i = 0; i < COUNT_OF(blameless); i++)
        cr_assert(vector_append(&health->xids, blameless[i]));
    assert_at(stage_verdict(&stage), "node", "healthy");
    assert_at(stage.findings, "0.node_checked.1", "kernel-log");

    cr_assert(vector_append(&health->xids, 121));
    stage.snapshot.devices.items->pci_domain = 9;
    health->uuid = strdup("GPU-5e");
    assert_at(stage_verdict(&stage), "node", "healthy");
    assert_at(stage.findings, "0.notes.0",
              "GPU 0 (PCI 0009:00:00, GPU-5e) raised Xid 121, for which NVIDIA advises no "
              "immediate action.");

    health->uncorrected_errors = 2;
    cr_assert(vector_append(&health->xids, 48));
    assert_at(stage_verdict(&stage), "node", "suspect");
    assert_at(stage.findings, "0.notes.0",
              "Suspect this node: for GPU 0 (PCI 0009:00:00, GPU-5e), the driver reports 2 "
              "uncorrected ECC errors, Xid 48.");
}

Test(fault, comes_alone_with_its_thread)
{
    SCOPED_STAGE struct stage stage = {
        .kernel = "poll_bits", .arguments = {FLAG, OUT}, .grid = 2, .block = 64};
    stage_sample(&stage);
    *vector_push(&stage.snapshot.faults) =
        (struct snapshot_fault){.name = strdup("illegal address"), .warp = SNAPSHOT_NONE};
    assert_at(stage_findings(&stage), "0.summary",
              "illegal address on SM 0, in a warp that has since exited");
    *vector_push(&stage.snapshot.faults) =
        (struct snapshot_fault){.name = strdup("illegal address"), .warp = 3, .lane = 5};
    assert_at(stage_findings(&stage), "0.summary", "illegal address in thread 37 of block 1");
    cr_expect_eq(json_length(stage.findings), 1);
}

Test(stream, tells_the_default_streams_of_two_gpus_apart)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    add_wait(&stage, (struct snapshot_wait){.kind = SNAPSHOT_WAIT_EVENT,
                                            .stream = 1,
                                            .stream_id = 8,
                                            .source_stream = 1,
                                            .source_id = 16});
    add_wait(&stage,
             (struct snapshot_wait){
                 .stream = 1, .stream_id = 16, .width = 4, .wanted = 1, .current_known = true});
    stage.snapshot.streams.items[0].id = 8;
    stage.snapshot.streams.items[1].id = 16;
    assert_at(stage_findings(&stage), "0.operation", "value");
    assert_at(stage.findings, "1.role", "victim");

    /* That the other GPU's is busy says nothing of this one. */
    stage.snapshot.streams.items[1].confirmed_busy = false;
    assert_at(stage_findings(&stage), "0.kind", "unknown");
}

Test(stream, blames_no_host_node_of_a_graph_that_is_not_running)
{
    SCOPED_STAGE struct stage stage = {0};
    take_empty_samples(&stage);
    add_wait(&stage,
             (struct snapshot_wait){.kind = SNAPSHOT_WAIT_CALLBACK, .stream = 1, .in_graph = true});
    assert_at(stage_findings(&stage), "0.kind", "unknown");
}
