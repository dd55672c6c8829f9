/* A thread is held where the bare driver would have blocked it, no sooner, and before this one
 * does. */
#include "tests/agent/fixture.h"

static bool is_held(void)
{
    return strstr(text_at(peer_status(peer), "calls"), "\"held\":true");
}

static void await_held(const char *work)
{
    job_await(job, is_held() || run("count blocked") > 0);
    cr_assert_eq(run("count blocked"), 0, "%s is blocked inside the driver", work);
}

/* Until a thread blocks, or with the agent is held. Gives the calls of `name` that were made. */
static uint64_t fill(const char *setup, const char *work, const char *name)
{
    run("start");
    run("repeat 1 %s", setup);
    run("hang " SPIN);
    run("thread repeat 9000 %s", work);
    job_await(job, run("count blocked") > 0 || (peer && is_held()));
    return run("count %s", name);
}

static void check_paced_under(const char *scale, const char *setup, const char *work,
                              const char *name)
{
    peer = NULL;
    job = job_start("LD_PRELOAD=", scale);
    uint64_t bare = fill(setup, work, name);
    kill(job->pid, SIGKILL);

    job = job_start(scale);
    run("init");
    peer = peer_connect(job);
    uint64_t paced = fill(setup, work, name);
    cr_assert_eq(run("count blocked"), 0, "%s is blocked inside the driver", work);
    /* The bare count includes the call that is blocked. */
    cr_assert_geq(paced + 1, bare, "%s: held after %lu calls, blocked at %lu", work, paced, bare);
    cr_assert_eq(peer_dump(peer, "{'samples': 1}")->samples.count, 1, "%s", work);
    kill(job->pid, SIGKILL);
}

static void check_paced(const char *work, const char *name)
{
    check_paced_under("NO_SCALE=", "sync", work, name);
}

/* This is the trap. It also shows that the other tests here could fail. */
Test(pacing, switched_off_a_full_queue_rules_out_an_attach)
{
    begin_hung("WARPSPY_PACING=off");
    assert_at(peer_status(peer), "pacing.enabled", "false");
    cr_assert_eq(run("count capacity"), 1021);
    run("thread repeat 5000 launch quick");
    job_await_count(job, "blocked", 1);
    assert_contains(peer_dump(peer, "{}")->unavailable, "full launch queue");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    cr_assert_not_null(peer_dump(peer, "{'force': true, 'timeout': 1}")->unavailable);
    run("release");
    run("join");
    await_detached();
    cr_assert_eq(dumped_warps(), 0);
    end();
}

Test(pacing, the_program_does_not_see_the_larger_scale)
{
    begin();
    cr_assert_eq(run("count capacity"), 2045);
    cr_assert_neq(job_try(job, "scale"), 0);
    begin("CUDA_SCALE_LAUNCH_QUEUES=2x");
    cr_assert_eq(run("count capacity"), 4093);
    cr_assert_eq(run("scale"), 200);
}

Test(pacing, a_scale_that_the_user_set_is_the_measure)
{
    check_paced_under("CUDA_SCALE_LAUNCH_QUEUES=0.25x", "sync", "launch quick", "cuLaunchKernel");
    check_paced_under("CUDA_SCALE_LAUNCH_QUEUES=0.5x", "sync", "launch quick", "cuLaunchKernel");
    check_paced_under("CUDA_SCALE_LAUNCH_QUEUES=2x", "sync", "launch quick", "cuLaunchKernel");
}

Test(pacing, writes_that_locate_faults_take_none_of_the_programs_room)
{
    check_paced_under("WARPSPY_LOCATE_FAULTS=1", "sync", "launch quick", "cuLaunchKernel");
}

Test(pacing, with_no_room_to_add_the_agent_takes_none)
{
    begin("CUDA_SCALE_LAUNCH_QUEUES=4x", "WARPSPY_WATCHDOG=1h");
    assert_at(peer_status(peer), "pacing.enabled", "false");
    assert_contains(text_at(peer_status(peer), "pacing.reason"), "no room");
    run(SPIN " stream=1");
    run("repeat 4093 launch quick stream=1");
    run("signal stream=2");
    run("sync");
    cr_assert_eq(run("count cuStreamWriteValue64"), 0);
}

Test(pacing, a_stream_wait_is_named_as_soon_as_a_thread_is_held_behind_it)
{
    begin();
    run("thread repeat 1 wait-value + repeat 1500 launch quick");
    await_held("a launch");
    assert_at(job_cli(job, "dump", "--json").json, "findings.0.kind", "stream-wait");
    end();
}

Test(pacing, launches_of_every_form_and_size)
{
    check_paced("launch quick", "cuLaunchKernel");
    check_paced("launch quick extended", "cuLaunchKernelEx");
    check_paced("launch quick cooperative", "cuLaunchCooperativeKernel");
    check_paced("launch quick programmatic", "cuLaunchKernelEx");
    check_paced("launch large", "cuLaunchKernel");
    check_paced("launch huge", "cuLaunchKernel");
    check_paced_under("NO_SCALE=", "load library", "launch huge extended", "cuLaunchKernelEx");
}

Test(pacing, other_work)
{
    check_paced("upload", "cuMemcpyHtoDAsync");
    check_paced("upload bytes=1000000", "cuMemcpyHtoDAsync");
    check_paced("upload pageable bytes=60000", "cuMemcpyHtoDAsync");
    check_paced("download", "cuMemcpyDtoHAsync");
    check_paced("enqueue cuMemsetD8Async", "cuMemsetD8Async");
    check_paced("enqueue cuMemsetD2D32Async", "cuMemsetD2D32Async");
    check_paced("wait-value satisfied", "cuStreamWaitValue32");
}

Test(pacing, mixed_work)
{
    check_paced("launch quick + record", "cuLaunchKernel");
    check_paced("launch quick + record untimed + wait-event", "cuLaunchKernel");
    check_paced("launch quick + upload bytes=1000000", "cuLaunchKernel");
    check_paced("launch quick + upload bytes=1024", "cuLaunchKernel");
    check_paced("launch quick + upload bytes=4096", "cuLaunchKernel");
    check_paced("launch quick + download", "cuLaunchKernel");
    check_paced("launch huge + upload + enqueue cuMemsetD8Async + launch quick", "cuLaunchKernel");
    check_paced("launch quick + host", "cuLaunchKernel");
    check_paced("launch quick + host callback + host", "cuLaunchKernel");
}

Test(pacing, calls_that_take_no_room_are_never_held)
{
    begin();
    run(SPIN " stream=1");
    run("repeat 5000 record untimed stream=1 + wait-event stream=1 + host stream=1 + enqueue "
        "cuMemsetD8Async empty stream=1");
    assert_at(peer_status(peer), "pacing.holds", "0");
    end();
}

Test(pacing, graphs)
{
    check_paced_under(
        "NO_SCALE=", "capture stream=1 + launch quick stream=1 + instantiate stream=1", "graph",
        "cuGraphLaunch");
    check_paced_under(
        "NO_SCALE=",
        "capture stream=1 + launch quick stream=1 + copy stream=1 + instantiate stream=1", "graph",
        "cuGraphLaunch");
}

static void check_streams(int count, const char *work, const char *name)
{
    SCOPED(buffer_deinit) struct buffer round = {0};
    buffer_printf(&round, "record untimed");
    for (int stream = 1; stream <= count; stream++)
        buffer_printf(&round, " + wait-event stream=%d + %s stream=%d", stream, work, stream);
    check_paced(buffer_text(&round), name);
}

Test(pacing, streams_that_share_a_queue)
{
    check_streams(16, "launch quick", "cuLaunchKernel");
    check_streams(60, "launch quick", "cuLaunchKernel");
    check_streams(9, "upload bytes=8192", "cuMemcpyHtoDAsync");
    check_streams(16, "launch huge", "cuLaunchKernel");
}

Test(pacing, many_threads_on_one_stream)
{
    begin_hung();
    for (int thread = 0; thread < 8; thread++)
        run("thread repeat 3000 launch quick");
    peer_await(peer, "pacing.holds", "8");
    cr_assert_eq(run("count blocked"), 0);
    end();
}

Test(pacing, racing_threads_lose_none_of_a_streams_work)
{
    begin();
    run(SPIN " stream=1");
    for (int thread = 0; thread < 4; thread++)
        run("thread repeat 250 launch quick stream=1");
    run("join");
    assert_at(peer_status(peer), "streams.0.unfinished", "1001");
    end();
}

Test(pacing, the_whole_bare_queue_is_left_behind_a_kernel_even_after_a_burst)
{
    begin("WARPSPY_WATCHDOG=20ms");
    run("repeat 12863 launch quick stream=1");
    run(SPIN " stream=1");
    uint64_t holds = (uint64_t)number_at(peer_status(peer), "pacing.holds");
    job_await_count(job, "kernels", 12863);
    run("repeat 1021 launch quick stream=1");
    run("signal stream=2");
    run("sync");
    cr_assert_eq((uint64_t)number_at(peer_status(peer), "pacing.holds"), holds);
    assert_at(peer_status(peer), "pacing.bound", "null");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
}

Test(pacing, past_a_bound_a_thread_is_let_through_with_no_attach)
{
    begin_hung("WARPSPY_PACING_BOUND=100ms");
    run("thread repeat 5000 launch quick");
    job_await_count(job, "blocked", 1);
    assert_at(peer_status(peer), "pacing.overruns", "1");
    assert_contains(job_log(job), "letting it through");
    run("release");
    run("join");
    run("sync");
    cr_assert_eq(run("count kernels"), 5001);
    cr_assert_eq(run("count cudbgApiAttach"), 0);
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
    run("capture stream=1");
    run("launch quick stream=1");
    run("thread repeat 1 launch spin hold stream=2 + repeat 3000 launch quick stream=2");
    await_held("a launch");
    cr_assert_eq(peer_dump(peer, "{'force': true}")->samples.items[0].warps.count, 1);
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
    run(HANG);
    run("thread repeat 1500 launch quick");
    await_held("a launch");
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

/* Three steps, each of half a queue, which add up only if their ends go unnoticed. */
static void assert_never_held(void)
{
    for (int step = 0; step < 3; step++) {
        run("repeat 540 launch quick stream=1");
        run("sync stream=1");
    }
    assert_at(peer_status(peer), "pacing.holds", "0");
    end();
}

Test(pacing, a_stream_that_cannot_write_its_progress_is_never_held)
{
    begin("STANDIN_FAIL=cuMemHostRegister_v2,cuMemHostRegister");
    assert_never_held();
}

Test(pacing, a_stream_first_used_from_another_gpu_is_never_held)
{
    begin("STANDIN_DEVICES=2");
    run("stream 1");
    run("switch to=%lu", run("create device=1"));
    run("record untimed");
    run("wait-event stream=1");
    run("switch");
    assert_never_held();
}

Test(pacing, the_primary_contexts_reset_spares_the_streams_of_another)
{
    job = job_start();
    run("init");
    run("context plain");
    run("load");
    peer = peer_connect(job);
    run("launch quick stream=1");
    run("sync");
    run("close reset");
    assert_never_held();
}

Test(pacing, destroying_a_stream_with_no_room_left_does_not_block)
{
    begin();
    run("launch spin hold stream=1");
    run("repeat 56 launch quick stream=1 + host stream=1");
    run("stream 1 destroy");
    end();
}
