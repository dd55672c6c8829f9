/* The attach rule. The stand-in has the barrier, so `signal` never arrives after an attach that
 * should not have been made. */
#include "tests/agent/fixture.h"

static const struct snapshot *assert_refused(const char *reason)
{
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert_eq(snapshot->look, SNAPSHOT_LOOK_REFUSED, "look %d: %s", snapshot->look,
                 snapshot->unavailable);
    assert_contains(snapshot->unavailable, reason);
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    return snapshot;
}

static void assert_allowed(void)
{
    const struct snapshot *snapshot = peer_dump(peer, "{'interval': 0.001}");
    cr_assert_null(snapshot->unavailable, "%s", snapshot->unavailable);
    cr_assert_gt(snapshot->samples.count, 0);
    cr_assert_gt(snapshot->samples.items[0].warps.count, 0);
}

/* Runs them on a new thread, which ends up inside a call that waits. */
static void block(const char *commands)
{
    uint64_t waiting = run("count waiting");
    run("thread repeat 1 %s", commands);
    job_await_count(job, "waiting", waiting + 1);
}

static void finish_by_signal(void)
{
    run("signal stream=9");
    run("join");
    run("sync");
    cr_assert_eq(job_finish(job), 0);
}

Test(rule, no_path_attaches_while_a_thread_could_release_the_kernel)
{
    begin("WARPSPY_WATCHDOG=50ms", "WARPSPY_SIGNAL=USR2");
    run(SPIN " stream=1");
    const struct snapshot *snapshot = assert_refused("could still queue");
    cr_assert_eq(snapshot->releasing_thread, (uint32_t)job->pid);
    cr_assert_str_eq(snapshot->launches.items[0].kernel, "spin");
    cr_assert_str_eq(snapshot->devices.items[0].name, "NVIDIA H100 80GB HBM3");
    cr_assert_eq(peer_dump(peer, "{'warps': true}")->look, SNAPSHOT_LOOK_REFUSED);
    const char *const methods[] = {"attach", "hold", "pause", "contexts", "backtrace"};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        cr_assert_eq(refusal_code(methods[i], "{}"), ERROR_UNSAFE, "%s", methods[i]);
    cr_assert_eq(refusal_code("break", "{'location': 'quick'}"), ERROR_UNSAFE);
    cr_assert_eq(refusal_code("core", "{'path': '%s'}", job_path(job, "core")), ERROR_UNSAFE);
    peer_await(peer, "watchdog.reports", "1");
    ask_for_report();
    peer_await(peer, "watchdog.reports", "2");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    finish_by_signal();
}

Test(rule, never_attaches_beside_an_ignored_kernel)
{
    begin("WARPSPY_WATCHDOG_IGNORE=spin");
    run(HANG);
    assert_refused("--ignore");
    end();
}

/* This is the harm. It also shows that the other tests here could fail. */
Test(rule, forcing_attaches_and_the_log_says_what_then_waits)
{
    begin();
    run(SPIN " stream=1");
    cr_assert_eq(peer_dump(peer, "{'force': true}")->samples.items[0].warps.count, HUNG_WARPS);
    await_detached();
    run("signal stream=2");
    job_await_log(job, "was running when the debugger attached");
    cr_assert_eq(job_try(job, "query stream=2"), STATUS_NOT_READY);
}

/* While a capture is open, the agent cannot ask whether the kernel has ended. */
Test(rule, the_log_blames_no_kernel_that_has_ended_unseen)
{
    begin();
    run(SPIN " stream=1");
    peer_dump(peer, "{'force': true}");
    await_detached();
    run("capture stream=3 mode=relaxed");
    run("release");
    run("launch quick stream=2");
    clock_sleep(SECOND);
    cr_assert_null(strstr(job_log(job), "was running when"), "%s", job_log(job));
}

Test(rule, forcing_needs_control)
{
    begin_hung("WARPSPY_ALLOW=inspect");
    cr_assert_eq(refusal_code("dump", "{'force': true}"), ERROR_DENIED);
    assert_allowed();
    end();
    cr_assert_null(strstr(job_log(job), "was running when"));
}

Test(rule, a_thread_that_waits_for_one_stream_could_release_another)
{
    begin();
    block(SPIN " stream=1 + " SPIN " stream=2 + sync stream=2");
    assert_refused("need not wait for stream");
    finish_by_signal();
}

Test(rule, a_thread_that_waits_for_an_event_does_not_wait_for_what_follows_it)
{
    begin();
    block(SPIN " stream=1 + record stream=1 event=1 + launch quick stream=1 + sync event=1");
    assert_refused("need not wait for stream");
    finish_by_signal();
}

Test(rule, another_thread_that_has_queued_work_must_be_blocked_too)
{
    begin();
    run("thread repeat 1 launch quick stream=2 + sync stream=2 + sleep ms=600000");
    job_await_count(job, "kernels", 1);
    block(SPIN " stream=1 + sync");
    assert_refused("sleeps");
    run("signal stream=9");
    job_await_count(job, "waiting", 0);
}

Test(rule, a_thread_that_has_never_queued_work_gets_to_wake_first)
{
    begin();
    run("stream 2");
    run("thread repeat 1 await waiting + sleep ms=2500 + signal stream=2");
    block(SPIN " stream=1 + sync");
    while (run("count waiting"))
        peer_dump(peer, "{}");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    end();
}

Test(rule, a_heartbeat_is_no_obstacle)
{
    begin();
    run("thread repeat 1000000 sleep ms=300");
    block(SPIN " + sync");
    assert_allowed();
}

Test(rule, a_parked_thread_is_none_unless_a_host_function_could_wake_it)
{
    begin();
    run("thread repeat 1 launch quick + sync + park");
    job_await(job, run("parked") == 1);
    block(SPIN " stream=1 + " SPIN " stream=2 + host stream=2 + sync");
    assert_refused("waits for another thread");
    run("release");
    job_await_count(job, "waiting", 0);
    block(SPIN " stream=1 + sync");
    assert_allowed();
}

Test(rule, a_host_function_behind_all_the_work_stands_in_for_a_waiting_thread)
{
    begin();
    run("thread repeat 1 " SPIN " stream=1 + park");
    job_await(job, run("parked") == 1);
    assert_refused("waits for another thread");
    run("thread repeat 1 host stream=1 + park");
    job_await(job, run("parked") == 2);
    assert_allowed();
}

Test(rule, work_that_nobody_waits_for)
{
    begin();
    run("thread " SPIN " stream=1");
    run("join");
    assert_refused("no thread waits");
    finish_by_signal();
}

Test(rule, each_way_to_wait_for_everything_allows_it)
{
    const char *const ways[] = {
        SPIN " stream=1 + sync stream=1",
        SPIN " stream=1 + record stream=1 event=1 + sync event=1",
        SPIN " stream=1 + record stream=1 untimed + wait-event stream=2 + launch quick stream=2 + "
             "sync stream=2",
        SPIN " stream=1 + record stream=1 untimed + wait-event stream=2 + sync stream=1",
        "stream 3 blocking + " SPIN " stream=3 + sync stream=0",
        "stream 3 blocking + launch quick + " SPIN " stream=3 + sync stream=3",
        SPIN " stream=1 + free",
        SPIN " stream=1 + free pinned",
        SPIN " stream=1 + download pageable stream=1",
        SPIN " + copy blocking",
        SPIN " stream=1 + unload spare",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        begin();
        block(ways[i]);
        const struct snapshot *snapshot = peer_dump(peer, "{'samples': 1}");
        cr_assert(snapshot->samples.count == 1, "%s: %s", ways[i], snapshot->unavailable);
        end();
    }
}

Test(rule, a_blocking_launch_allows_it)
{
    begin("CUDA_LAUNCH_BLOCKING=1");
    run("thread repeat 1 launch spin");
    run("join");
    block(SPIN);
    assert_allowed();
    end();
}

/* The driver loads a function when the agent first asks about it, and waits for running work. */
Test(rule, a_first_launch_that_has_to_wait_allows_it)
{
    begin();
    run("thread repeat 1 " SPIN " + stall cuFuncGetParamInfo + launch quick");
    job_await_count(job, "stalled", 1);
    assert_allowed();
}

Test(rule, a_held_thread_does_not_speak_for_a_persistent_kernel)
{
    begin();
    run("thread repeat 1 " SPIN " stream=1 + " SPIN
        " stream=2 + repeat 3000 launch quick stream=2");
    peer_await(peer, "calls.0.held", "true");
    assert_refused("need not wait for stream");
    finish_by_signal();
}

Test(rule, the_work_of_a_destroyed_stream_is_still_in_flight)
{
    begin();
    run(SPIN " stream=1");
    run("stream 1 destroy");
    assert_refused("could still queue");
    run("release");
    job_await(job, peer_dump(peer, "{}")->look == SNAPSHOT_LOOK_IDLE);
}

Test(rule, a_moving_job_is_attached_to_when_it_has_drained)
{
    begin();
    run("thread repeat 1000000000 launch spin ms=2 stream=1 + sleep ms=1 + sync stream=1");
    job_await(job, run("count kernels") > 0);
    call("attach", "{}");
    uint64_t before = run("count kernels");
    job_await(job, run("count kernels") > before + 10);
}

Test(rule, an_early_receive_survives_dumps_of_its_warps)
{
    begin();
    run("stream 1");
    run("stream 2");
    run("thread repeat 40 " SPIN " stream=1 + sleep ms=20 + signal stream=2 + sync stream=1");
    while (run("count kernels") < 40)
        peer_dump(peer, "{'warps': true, 'samples': 1}");
    end();
}

/* Ending it needs an attach, and that would deadlock the other. */
Test(rule, a_context_is_left_in_place_rather_than_harm_another)
{
    begin("STANDIN_DEVICES=2");
    run("start device=1 plain");
    dump();
    await_detached();
    run("start device=0");
    run("thread repeat 1 " SPIN " stream=1 + sleep ms=600000");
    job_await(job, number_at(peer_status(peer), "launches") == 1);
    run("start device=1");
    run("close reset");
    cr_assert_eq(run("count cudbgApiAttach"), 1);
    job_await_log(job, "leaving a context in place");
}
