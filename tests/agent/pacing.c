/* No thread may block inside the driver on a full queue, and no program may hang because of that.
 */
#include "tests/agent/fixture.h"
#include "tests/standin/calls.h"

static void await_held(const char *work)
{
    job_await(job, strcmp(text_at(peer_status(peer), "calls.0.held"), "true") == 0 ||
                       run("count blocked") > 0);
    cr_assert_eq(run("count blocked"), 0, "%s is blocked inside the driver", work);
}

static void check_paced(const char *work)
{
    run(HANG);
    run("thread repeat 1500 %s", work);
    await_held(work);
    cr_assert_eq(dumped_warps(), HUNG_WARPS, "%s", work);
    await_detached();
    run("release");
    run("join");
    run("sync");
}

/* This is the trap. It also shows that the other tests here could fail. */
Test(pacing, switched_off_a_full_queue_defeats_attach)
{
    begin_hung("WARPSPY_PACING=off");
    assert_at(peer_status(peer), "pacing.enabled", "false");
    run("thread repeat 5000 launch quick");
    job_await_count(job, "blocked", 1);
    const struct snapshot *snapshot = peer_dump(peer, "{'timeout': 0.3}");
    cr_assert_not_null(snapshot->unavailable);
    cr_assert_eq(snapshot->calls.count, 1);
    assert_contains(snapshot->calls.items[0].call, "cuLaunchKernel");
    run("release");
    run("join");
    await_detached();
    cr_assert_eq(dumped_warps(), 0);
    end();
}

Test(pacing, a_stream_wait_is_named_as_soon_as_a_thread_is_held_behind_it)
{
    begin();
    run("wait-value");
    run("thread repeat 1500 launch quick");
    await_held("a launch");
    assert_at(job_cli(job, "dump", "--json").json, "findings.0.kind", "stream-wait");
    end();
}

Test(pacing, launches_of_every_form_and_size)
{
    begin();
    check_paced("launch quick");
    check_paced("launch quick extended");
    check_paced("launch quick cooperative");
    check_paced("launch quick programmatic");
    check_paced("launch large");
    check_paced("launch huge");
    run("load library");
    check_paced("launch huge extended");
    cr_assert_geq(number_at(peer_status(peer), "pacing.holds"), 7);
    assert_at(peer_status(peer), "pacing.overruns", "0");
    end();
}

Test(pacing, other_work)
{
    begin();
    check_paced("copy");
    check_paced("copy pageable=60000");
    check_paced("record");
    check_paced("wait-event");
    check_paced("wait-value satisfied");
    check_paced("launch quick + host");
    check_paced("launch quick + host callback");
    end();
}

#define ENQUEUE(name, suffix, version, twin, handler, stream) {"enqueue " #name, #handler},

Test(pacing, every_other_call_that_takes_room)
{
    const char *const calls[][2] = {DRIVER_CALLS(ENQUEUE)};
    begin();
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        if (strcmp(calls[index][1], "work_enqueue") == 0)
            check_paced(calls[index][0]);
    end();
}

Test(pacing, graphs_weigh_their_copies)
{
    begin();
    run("capture stream=1");
    run("repeat 30 launch quick stream=1 + copy stream=1");
    run("instantiate stream=1");
    check_paced("graph");
    end();
}

static void check_sixteen_streams(const char *kernel)
{
    begin_hung();
    run("record");
    for (int stream = 1; stream <= 16; stream++)
        run("wait-event stream=%d", stream);
    for (int stream = 1; stream <= 16; stream++)
        run("thread repeat 1100 launch %s stream=%d + copy stream=%d", kernel, stream, stream);
    job_await(job, strcmp(text_at(peer_status(peer), "calls.15.held"), "true") == 0 ||
                       run("count blocked") > 0);
    cr_assert_eq(run("count blocked"), 0);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}

Test(pacing, streams_that_share_a_queue)
{
    check_sixteen_streams("quick");
    check_sixteen_streams("huge");
}

Test(pacing, many_threads_on_one_stream)
{
    begin_hung();
    for (int thread = 0; thread < 8; thread++)
        run("thread repeat 1100 launch quick");
    peer_await(peer, "calls.7.held", "true");
    cr_assert_eq(run("count blocked"), 0);
    end();
}

/* Two of the threads count in shares of their own, and the rest in the common one. With no markers,
 * the agent never learns that any of the work has finished. */
Test(pacing, racing_threads_lose_none_of_a_streams_work)
{
    begin("WARPSPY_PACING=off");
    run("sync stream=1"); /* or each thread might create its own */
    for (int thread = 0; thread < 4; thread++)
        run("thread repeat 50000 launch quick stream=1");
    run("join");
    assert_at(peer_status(peer), "streams.0.unfinished", "200000");
    end();
}

Test(pacing, a_program_that_queues_900_launches_before_releasing_finishes)
{
    begin_hung("WARPSPY_PACING_BOUND=200ms");
    run("repeat 900 launch quick");
    end();
}

Test(pacing, past_the_bound_a_thread_is_let_through_and_the_hang_can_still_be_dumped)
{
    begin_hung("WARPSPY_PACING_BOUND=100ms");
    run("thread repeat 5000 launch quick");
    job_await_count(job, "blocked", 1);
    cr_assert_eq(run("count attached"), 1);
    assert_at(peer_status(peer), "pacing.overruns", "1");
    cr_assert_str_not_empty(job_log(job));
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    run("release");
    run("join");
    await_detached();
    cr_assert_eq(run("count kernels"), 5001);
    end();
}

Test(pacing, the_bound_holds_even_when_attach_fails)
{
    begin_hung("WARPSPY_PACING_BOUND=100ms");
    run("fail initializeAttachStub");
    run("repeat 1000 launch quick");
    end();
}

Test(pacing, a_flowing_stream_is_never_held_for_long)
{
    begin();
    run("repeat 20 launch spin ms=2 + repeat 1500 launch quick");
    assert_at(peer_status(peer), "pacing.overruns", "0");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    end();
}

Test(pacing, adds_nothing_to_a_capture)
{
    const char *const modes[] = {"global", "thread", "relaxed"};
    begin();
    for (size_t index = 0; index < COUNT_OF(modes); index++) {
        run("repeat 300 launch quick stream=1");
        run("capture stream=1 mode=%s", modes[index]);
        run("record stream=1");
        run("wait-event stream=2");
        run("repeat 1500 launch quick stream=1 + launch quick stream=2");
        run("repeat 1500 launch quick stream=3");
        cr_assert_eq(run("instantiate stream=1"), 3000);
    }
    end();
}

Test(pacing, holding_one_thread_spares_another_threads_capture)
{
    begin();
    run("launch spin hold stream=2");
    run("capture stream=1");
    run("launch quick stream=1");
    run("thread repeat 3000 launch quick stream=2");
    await_held("a launch");
    cr_assert_eq(dumped_warps(), 1);
    run("release");
    run("join");
    cr_assert_eq(run("instantiate stream=1"), 1);
    end();
}

Test(pacing, streams_and_contexts_may_end_with_work_recorded)
{
    begin();
    run("repeat 40 repeat 600 launch quick stream=1");
    for (int round = 0; round < 200; round++) {
        run("repeat 300 launch quick stream=1");
        run("stream 1 destroy");
    }
    run("repeat 700 launch quick");
    run("close reset");
    run("start");
    check_paced("launch quick");
    end();
}

Test(pacing, a_sticky_error_ends_the_hold)
{
    begin();
    run("launch spin hold fault=load");
    run("thread repeat 5000 launch quick");
    await_held("a launch");
    run("release");
    cr_assert_eq(job_try(job, "join"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(job_finish(job), 0);
}

Test(pacing, holds_after_many_short_steps)
{
    begin();
    run("repeat 100 launch quick + launch quick + sync");
    check_paced("launch quick");
    end();
}

Test(pacing, markers_spread_out_while_the_gpu_keeps_up)
{
    enum {
        LAUNCHES = 12800,
        STEADY_MARKERS = LAUNCHES / 64
    };
    begin();
    run("repeat %d launch quick", LAUNCHES);
    cr_assert_lt(run("count cuEventRecord"), STEADY_MARKERS * 3 / 4);
    check_paced("launch quick");
    end();
}

/* Work that has run since the last marker before the stuck kernel still counts as queued. */
Test(pacing, two_thirds_of_the_queue_are_left_behind_a_stuck_kernel)
{
    begin("WARPSPY_PACING_BOUND=5s");
    run("repeat 12800 launch quick");
    run("sync");
    run("repeat 639 launch quick");
    run(HANG);
    run("repeat 679 launch quick");
    assert_at(peer_status(peer), "pacing.overruns", "0");
    end();
}
