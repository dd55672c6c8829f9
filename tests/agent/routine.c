/* A thread whose launches have become routine notices each reason for them not to be. */
#include <inttypes.h>

#include "tests/agent/fixture.h"

/* Leaves room for more before the next marker, where any call takes its handler. */
static void begin_routine(void)
{
    begin();
    run("repeat 10 launch quick stream=1");
}

Test(routine, a_capture_ends_it)
{
    begin_routine();
    run("capture stream=1");
    run("repeat 5 launch quick stream=1");
    cr_assert_eq(run("instantiate stream=1"), 5);
    assert_at(peer_status(peer), "launches", "10");
    end();
}

Test(routine, an_unload_ends_it)
{
    begin_routine();
    uint64_t asked = run("count cuFuncGetName");
    run("repeat 5 launch quick stream=1");
    cr_assert_eq(run("count cuFuncGetName"), asked);
    run("unload spare");
    run("launch quick stream=1");
    cr_assert_gt(run("count cuFuncGetName"), asked, "the handle may have meant another function");
    end();
}

Test(routine, the_default_stream_follows_the_context)
{
    begin();
    run("repeat 10 enqueue cuMemsetD8Async");
    uint64_t other = run("create");
    run("repeat 3 enqueue cuMemsetD8Async");
    run("switch");
    run("repeat 10 enqueue cuMemsetD8Async");
    run("switch to=%" PRIu64, other);
    run("repeat 3 enqueue cuMemsetD8Async");
    json_object *streams = json_get(peer_status(peer), "streams");
    cr_assert_eq(json_length(streams), 2);
    json_each (stream, streams)
        cr_assert_eq(number_at(stream, "unfinished"),
                     (uint64_t)number_at(stream, "context") == other ? 6 : 20);
    end();
}

Test(routine, an_attach_under_way_ends_it)
{
    begin_routine();
    run("stall attachComplete");
    int64_t request = peer_send(peer, "attach", "{}");
    job_await_count(job, "stalled", 1);
    assert_held_back("launch quick stream=1", request);
    end();
}

/* A synchronization looks for faults only when a launch has said that there may be new ones. */
Test(routine, it_does_not_resume_while_attached)
{
    begin_routine();
    call("attach", "{}");
    run("launch quick stream=1");
    job_await_count(job, "kernels", 11);
    run("sync stream=2");
    call("breakpoints", "{}"); /* answered once that look is over */
    run("record stream=2");
    run("launch quick stream=1 fault=store");
    job_send(job, "sync");
    assert_at(call("wait", "{}"), "reason", "fault");
    call("continue", "{}");
    cr_assert_eq(job_receive(job), STATUS_ILLEGAL_ADDRESS);
}
