/* Answers that take no attach, and what an attach costs the job's other tools. */
#include "tests/agent/fixture.h"

static void check_moves(const char *step)
{
    begin();
    run("thread repeat 1000000000 %s", step);
    job_await(job, run("count kernels") > 2);
    /* A busy machine can hold the job up for longer than the look lasts, but not each time. */
    job_await(job, peer_dump(peer, "{}")->look == SNAPSHOT_LOOK_MOVING);
    cr_assert_eq(run("profile"), 0, "%s", step);
    kill(job->pid, SIGKILL);
}

Test(host_look, a_moving_job_needs_no_attach_however_it_waits)
{
    check_moves("launch spin ms=5 + sync");
    check_moves("launch spin ms=1");
    check_moves("launch spin ms=20 + download pageable");
    check_moves("launch spin ms=20 + record event=1 + sync event=1");
    check_moves("launch quick programmatic + launch spin ms=1 programmatic");
    check_moves("launch quick + sleep ms=100");
}

Test(host_look, steps_as_long_as_the_earlier_ones_are_no_standstill)
{
    check_moves("launch spin ms=700 + sync");
}

/* As NCCL's own streams do, which in a healthy job never run empty. */
Test(host_look, tells_a_stream_that_only_passes_events_on)
{
    begin();
    run(SPIN " stream=1");
    run("record stream=1 event=1");
    run("wait-event stream=2 event=1");
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert_eq(snapshot->streams.count, 2);
    vector_each (stream, &snapshot->streams)
        cr_assert_eq(stream->only_events, stream->handle == (uint64_t)run("stream 2"));
}

Test(host_look, a_job_moves_beside_a_persistent_kernel)
{
    begin();
    run(SPIN " stream=1");
    run("thread repeat 1000000000 launch spin ms=2 stream=2 + sync stream=2");
    const struct snapshot *snapshot;
    job_await(job, (snapshot = peer_dump(peer, "{}"))->look == SNAPSHOT_LOOK_MOVING);
    vector_each (stream, &snapshot->streams)
        cr_assert_eq(stream->moved, stream->handle != run("stream 1"));
    cr_assert_eq(run("count cudbgApiAttach"), 0);
}

Test(host_look, an_idle_job_needs_none)
{
    begin();
    run("launch quick");
    job_await_count(job, "kernels", 1);
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert_eq(snapshot->look, SNAPSHOT_LOOK_IDLE);
    cr_assert(snapshot->launches.items[0].finished);
    cr_assert_eq(snapshot->devices.items[0].architecture, 90);
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    end();
}

Test(host_look, has_each_gpu_with_a_context_also_before_any_work)
{
    job = job_start("STANDIN_DEVICES=4");
    run("init");
    run("context device=1");
    run("context device=3 plain");
    peer = peer_connect(job);
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert_eq(snapshot->devices.count, 2);
    cr_assert(snapshot_device(snapshot, 1) && snapshot_device(snapshot, 3));
    end();
}

Test(host_look, a_dump_that_attaches_says_what_it_cost)
{
    begin_hung();
    assert_contains(dump()->notes.items[0], "torch.profiler");
    await_detached();
    cr_assert_neq(job_try(job, "profile") || job->answer, 0);
    job_await_log(job, "the profiler will record nothing");
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}

Test(host_look, after_a_profile_it_is_all_there_is)
{
    begin();
    run("profile");
    run(HANG);
    assert_contains(peer_dump(peer, "{'force': true}")->unavailable, "CUPTI");
    assert_contains(text_at(peer_status(peer), "debugger.reason"), "CUPTI");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    cr_assert_str_empty(job_log(job));
    end();
}

Test(host_look, core_dumps_that_a_call_enabled_outlast_unattended_reports)
{
    job = job_start("WARPSPY_WATCHDOG=50ms", "WARPSPY_SIGNAL=USR2");
    run("init");
    run("coredumps global");
    run("start");
    peer = peer_connect(job);
    run(HANG);
    assert_contains(await_report()->unavailable, "core dumps");
    kill(job->pid, SIGUSR2);
    peer_await(peer, "watchdog.reports", "2");
    cr_assert_eq(run("count coredumps"), 1);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    job_await_log(job, "core dumps off");
    end();
}
