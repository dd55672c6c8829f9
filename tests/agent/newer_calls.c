/* Green contexts, events that cover a context, and the calls that came after CUDA 13.0. */
#include "tests/agent/fixture.h"

/* Runs them on a new thread, which ends up inside a call that waits, and dumps. */
static int look_while_blocked(const char *commands)
{
    run("thread repeat 1 %s", commands);
    job_await_count(job, "waiting", 1);
    return (int)peer_dump(peer, "{'samples': 1}")->look;
}

Test(newer_calls, their_work_is_in_flight)
{
    const char *const calls[] = {"enqueue cuMemcpyWithAttributesAsync",
                                 "enqueue cuMemcpy3DWithAttributesAsync",
                                 "enqueue cuGraphicsMapResources", "host spinning"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        begin();
        run("thread repeat 1 " SPIN " stream=1 + record stream=1 + %s stream=1 + sync event=0",
            calls[i]);
        job_await_count(job, "waiting", 1);
        const struct snapshot *snapshot = peer_dump(peer, "{}");
        cr_assert_eq(snapshot->look, SNAPSHOT_LOOK_REFUSED, "%s", calls[i]);
        assert_contains(snapshot->unavailable, "need not wait for stream");
        end();
    }
}

Test(newer_calls, each_form_of_host_function_gets_its_own_arguments)
{
    begin();
    run("host spinning stream=1");
    run("host callback stream=1");
    run("host hold spinning stream=1");
    job_await(job, run("host-calls") == 2);
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert_gt(snapshot->waits.count, 0);
    cr_assert_str_eq(snapshot->waits.items[snapshot->waits.count - 1].call, "cuLaunchHostFunc");
    cr_assert_eq(run("host-calls"), 2);
    end();
}

Test(newer_calls, nothing_is_added_to_a_capture_for_graphics)
{
    begin();
    run("capture graphics stream=1");
    run("repeat 200 launch quick stream=1");
    cr_assert_eq(run("count cuStreamWriteValue64"), 0);
    run("instantiate graphics stream=1");
    cr_assert_eq(number_at(peer_status(peer), "launches"), 0);
    run("launch quick stream=1");
    cr_assert_eq(number_at(peer_status(peer), "launches"), 1);
    end();
}

Test(newer_calls, a_wait_that_covers_the_work_allows_a_dump)
{
    const char *const ways[] = {
        SPIN " stream=1 + sync",
        SPIN " stream=1 + sync stream=1",
        SPIN " stream=1 + record whole + sync event=0",
        SPIN " stream=1 + record green + wait-event whole + wait-event green + sync event=0",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        begin();
        run("green stream=1");
        cr_assert_eq(look_while_blocked(ways[i]), SNAPSHOT_LOOK_GPU, "%s", ways[i]);
        end();
    }
}

Test(newer_calls, a_wait_that_leaves_work_out_allows_none)
{
    const char *const ways[] = {
        SPIN " stream=1 + " SPIN " stream=2 + record green + sync event=0",
        SPIN " stream=1 + record whole + " SPIN " stream=2 + sync event=0",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        begin();
        run("green stream=1");
        cr_assert_eq(look_while_blocked(ways[i]), SNAPSHOT_LOOK_REFUSED, "%s", ways[i]);
        run("signal stream=9");
        end();
    }
}

Test(newer_calls, an_event_that_is_recorded_again_loses_its_old_place)
{
    begin();
    run("green stream=1");
    run(SPIN " stream=2");
    run("record stream=2");
    run("record green");
    run("sync event=0");
    cr_assert_eq(peer_dump(peer, "{}")->look, SNAPSHOT_LOOK_REFUSED);
    end();
}

Test(newer_calls, a_fault_on_a_green_stream_names_its_launch)
{
    begin();
    run("green stream=1");
    run("launch doomed fault=load stream=1");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    job_await_log(job, "doomed<<<");
}

Test(newer_calls, work_outlives_its_green_context)
{
    begin();
    run("green stream=1");
    run(SPIN " stream=1");
    run("green destroy");
    cr_assert_eq(peer_dump(peer, "{}")->look, SNAPSHOT_LOOK_REFUSED);
    run("release");
    run("sync");
    cr_assert_eq(peer_dump(peer, "{}")->look, SNAPSHOT_LOOK_IDLE);
    end();
}

Test(newer_calls, a_green_context_may_hold_the_last_reference_to_a_debugged_one)
{
    begin();
    run("green stream=1");
    dump();
    await_detached();
    run("close release");
    run("green destroy");
    cr_assert_eq(job_finish(job), 0, "%s", job_log(job));
}
