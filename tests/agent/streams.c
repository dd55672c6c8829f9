/* What the hooks make of launches on streams, as the things around them change. */
#include <inttypes.h>

#include "tests/agent/fixture.h"

static void begin_launched(void)
{
    begin();
    run("repeat 10 launch quick stream=1");
}

Test(streams, captured_launches_are_not_recorded)
{
    begin_launched();
    run("capture stream=1");
    run("repeat 5 launch quick stream=1");
    cr_assert_eq(run("instantiate stream=1"), 5);
    assert_at(peer_status(peer), "launches", "10");
    end();
}

Test(streams, a_marker_that_is_due_stays_out_of_a_capture)
{
    begin();
    run("repeat 64 launch quick stream=1");
    run("capture stream=1");
    run("launch quick stream=1");
    cr_assert_eq(run("instantiate stream=1"), 1);
    cr_assert_eq(run("count cuStreamWriteValue64"), 0);
    run("launch quick stream=1");
    cr_assert_eq(run("count cuStreamWriteValue64"), 1);
    end();
}

Test(streams, a_function_is_asked_about_once_until_an_unload)
{
    begin_launched();
    uint64_t asked = run("count cuFuncGetName");
    run("repeat 5 launch quick stream=1");
    cr_assert_eq(run("count cuFuncGetName"), asked);
    run("unload spare");
    run("launch quick stream=1");
    cr_assert_gt(run("count cuFuncGetName"), asked, "the handle may have meant another function");
    end();
}

Test(streams, the_default_stream_follows_the_context)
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

static void assert_unfinished(int64_t some, int64_t others)
{
    json_object *status = peer_status(peer);
    cr_assert_eq(json_length(json_get(status, "streams")), 2);
    int64_t first = number_at(status, "streams.0.unfinished");
    int64_t second = number_at(status, "streams.1.unfinished");
    cr_assert_eq(MINIMUM(first, second), some);
    cr_assert_eq(MAXIMUM(first, second), others);
}

Test(streams, each_launch_counts_in_its_own_stream)
{
    begin();
    run("repeat 10 launch quick stream=1 + launch quick stream=2 + launch quick stream=2");
    assert_unfinished(10, 20);
    end();
}

/* A destroyed stream's record keeps its unfinished work. */
Test(streams, a_new_stream_with_an_old_handle_is_another)
{
    begin("STANDIN_REUSE_STREAMS=1");
    run(SPIN " stream=1");
    run("repeat 19 launch quick stream=1");
    uint64_t handle = run("stream 1");
    run("stream 1 destroy");
    cr_assert_eq(run("stream 1"), handle);
    run("repeat 5 launch quick stream=1");
    assert_unfinished(5, 20);
    end();
}

/* An entry would hold up the streams that share the queue. */
Test(streams, the_end_of_a_destroyed_stream_is_learned_with_no_entry_in_its_queue)
{
    begin();
    for (int round = 0; round < 3; round++) {
        run(SPIN " stream=1");
        uint64_t entries = run("count queued");
        run("stream 1 destroy");
        cr_assert_eq(run("count queued"), entries);
        cr_assert_eq(peer_dump(peer, "{}")->look, SNAPSHOT_LOOK_REFUSED);
        run("release");
        job_await(job, peer_dump(peer, "{}")->look == SNAPSHOT_LOOK_IDLE);
        if (round == 1) {
            run("close reset");
            run("context");
            run("load");
        }
    }
}

Test(streams, the_records_of_destroyed_streams_are_used_again_with_no_synchronization)
{
    begin();
    run("repeat 1100 launch spin hold stream=1 + stream 1 destroy + release + sleep ms=1");
    run(SPIN " stream=2");
    cr_assert(peer_dump(peer, "{}")->streams.count == 1, "the last stream has no record");
    end();
}

Test(streams, a_switch_that_no_hook_saw_is_noticed)
{
    begin();
    run("load library");
    uint64_t other = run("create");
    run("switch");
    run("repeat 10 launch quick");
    run("switch to=%" PRIu64 " unseen", other);
    run("repeat 100 launch quick");
    cr_assert_eq(json_length(json_get(peer_status(peer), "streams")), 2);
    end();
}

Test(streams, a_launch_behind_a_marker_is_made_and_recorded_once)
{
    begin_launched();
    run("repeat 200 launch quick stream=1");
    cr_assert_eq(run("count cuStreamWriteValue64"), 3);
    cr_assert_eq(run("count cuLaunchKernel"), 210);
    assert_at(peer_status(peer), "launches", "210");
    end();
}

Test(streams, no_launch_waits_for_another_threads_marker)
{
    begin_launched();
    run("stall cuStreamWriteValue64");
    run("thread repeat 100 launch quick stream=1");
    job_await_count(job, "stalled", 1);
    run("repeat 200 launch quick stream=1");
    cr_assert_eq(run("count stalled"), 1);
    run("stall");
    run("join");
    assert_at(peer_status(peer), "launches", "310");
    end();
}

static void begin_launched_attached(void)
{
    begin_launched();
    call("attach", "{}");
    run("repeat 3 launch quick stream=1");
    job_await_count(job, "kernels", 13);
}

Test(streams, a_launch_waits_out_a_detach)
{
    begin_launched_attached();
    uint64_t detaches = run("count detachComplete");
    run("stall detachComplete");
    int64_t request = peer_send(peer, "detach", "{}");
    job_await_count(job, "detachComplete", detaches + 1);
    assert_held_back("launch quick stream=1", request);
    end();
}

/* A synchronization looks for faults only when a launch has said that there may be new ones. */
Test(streams, a_launch_after_a_look_for_faults_calls_for_another)
{
    begin_launched_attached();
    run("sync stream=2");
    call("breakpoints", "{}"); /* answered once that look is over */
    run("record stream=2");
    run("launch quick stream=1 fault=store");
    job_send(job, "sync");
    assert_at(call("wait", "{}"), "reason", "fault");
    call("continue", "{}");
    cr_assert_eq(job_receive(job), STATUS_ILLEGAL_ADDRESS);
}

/* The thread's last launch comes while the fault's snapshot is being taken, before any stop. */
Test(streams, a_pending_fault_holds_launches)
{
    begin();
    run("launch quick"); /* loading it later would wait for the debugger thread */
    call("attach", "{}");
    run("stall suspendDevice");
    run("launch doomed fault=load");
    job_await_count(job, "stalled", 1);
    run("thread launch quick + launch quick + await getSmType + launch quick");
    peer_await(peer, "launches", "4");
    run("stall getSmType");
    job_await_count(job, "getSmType", 1);
    clock_sleep(50 * MILLISECOND);
    assert_at(peer_status(peer), "launches", "4");
    run("stall");
    peer_close(peer);
    cr_assert_eq(job_try(job, "join"), STATUS_ILLEGAL_ADDRESS);
}

Test(streams, no_hook_waits_for_a_question_that_is_stuck)
{
    begin("WARPSPY_WATCHDOG=20ms");
    run("stall cuStreamQuery*1");
    run("launch quick stream=1");
    job_await_count(job, "stalled", 1);
    run("repeat 200 launch quick stream=1");
    run("capture stream=2");
    run("instantiate stream=2");
    run("stream 1 destroy");
    run("close reset");
    cr_assert_eq(run("count stalled"), 1);
}
