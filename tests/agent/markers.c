/* A marker must hold up nothing that the program's own calls would not. */
#include "tests/agent/fixture.h"

#define ONE_QUEUE "CUDA_DEVICE_MAX_CONNECTIONS=1"
#define UPLOAD "upload bytes=65536"

enum {
    MOST_CALLS = 300 /* a marker is due by then, also among programmatic launches */
};

/* With a marker due, stream 1 gets a kernel that waits for later work, and then `next`. */
static void wait_and_add(const char *next)
{
    run("repeat 63 launch quick stream=1");
    run("launch spin hold stream=1");
    run("%s stream=1", next);
}

static void assert_others_run(void)
{
    uint64_t before = run("count kernels");
    run("launch quick stream=2");
    cr_assert_gt(run("count kernels"), before, "the other stream is held up");
    end();
}

Test(markers, none_waits_in_the_kernels_queue_before_a_download)
{
    begin(ONE_QUEUE);
    wait_and_add("download");
    run("repeat %d download stream=1", MOST_CALLS);
    cr_assert_gt(run("count cuStreamWriteValue64"), 0, "copies go without markers");
    assert_others_run();
}

Test(markers, none_waits_in_the_kernels_queue_before_an_upload)
{
    begin(ONE_QUEUE);
    wait_and_add(UPLOAD);
    assert_others_run();
}

Test(markers, none_goes_before_a_call_that_takes_no_entry)
{
    begin(ONE_QUEUE);
    wait_and_add("enqueue cuMemsetD8Async empty");
    assert_others_run();
}

Test(markers, none_goes_into_a_programmatic_chain_on_the_only_queue)
{
    begin(ONE_QUEUE);
    run("launch spin hold stream=1");
    run("repeat %d launch quick programmatic stream=1", MOST_CALLS);
    assert_others_run();
}

Test(markers, none_goes_before_a_graph_that_begins_with_a_copy)
{
    begin(ONE_QUEUE);
    run("download stream=3");
    run("capture stream=1");
    run("download stream=1");
    run("launch quick stream=1");
    run("instantiate stream=1");
    wait_and_add("graph");
    assert_others_run();
}

Test(markers, one_goes_before_a_graph_that_begins_with_a_kernel)
{
    begin(ONE_QUEUE);
    run("download stream=3");
    run("capture stream=1");
    run("launch quick stream=1");
    run("download stream=1");
    run("instantiate stream=1");
    wait_and_add("graph");
    cr_assert_eq(run("count cuStreamWriteValue64"), 1);
    end();
}

Test(markers, none_waits_in_a_copy_queue_for_another_stream)
{
    begin(ONE_QUEUE);
    run("launch spin hold stream=3");
    run("record untimed stream=3 event=1");
    run("repeat 63 download stream=1");
    run("wait-event stream=1 event=1");
    run("launch quick stream=1");
    run("download stream=2");
    cr_assert_eq(job_try(job, "query stream=2"), 0, "the other stream's download is held up");
    end();
}

Test(markers, copies_between_events_still_get_them)
{
    begin(ONE_QUEUE);
    run("record untimed stream=2 event=1");
    run("repeat 64 wait-event stream=1 event=1 + download stream=1 + record untimed stream=1 "
        "event=2");
    cr_assert_geq(run("count cuStreamWriteValue64"), 2);
    end();
}
