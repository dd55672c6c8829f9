/* The program's calls during an attach or a detach. */
#include "tests/agent/fixture.h"

#define LONGEST_CALL (500 * MILLISECOND) /* one that lasts longer is taken to be stuck */

/* A new thread begins by setting its context, so it must be there before `step`. */
static void prepare_thread(const char *step, const char *work)
{
    begin();
    uint64_t switches = run("count cuCtxSetCurrent");
    run("thread await stalled + %s", work);
    job_await_count(job, "cuCtxSetCurrent", switches + 1);
    run("stall %s", step);
}

static void check_waits_out(const char *step, const char *work, const char *driver_call)
{
    prepare_thread(step, work);
    uint64_t before = run("count %s", driver_call);
    int64_t request = peer_send(peer, "dump", "{'warps': true}");
    job_await_count(job, "stalled", 1);
    clock_sleep(50 * MILLISECOND);
    cr_assert_eq(run("count %s", driver_call), before, "%s was called during %s", driver_call,
                 step);
    run("stall");
    cr_assert_not_null(json_get(peer_reply(peer, request), "result"));
    run("join");
    cr_assert_gt(run("count %s", driver_call), before);
    end();
}

Test(hold, no_launch_overlaps_an_attach_or_a_detach)
{
    check_waits_out("attachComplete", "launch quick", "cuLaunchKernel");
    check_waits_out("cudbgApiDetach", "launch quick", "cuLaunchKernel");
}

Test(hold, nor_does_what_a_hook_asks_about_the_call)
{
    check_waits_out("attachComplete", "launch quick", "cuFuncGetName");
    check_waits_out("attachComplete", "copy pageable=16384", "cuPointerGetAttributes");
}

Test(hold, nor_does_a_context_switch)
{
    check_waits_out("detachComplete", "switch", "cuCtxSetCurrent");
}

Test(hold, not_even_after_a_slow_suspension)
{
    begin();
    call("attach", "{}");
    run("stall suspendDevice");
    int64_t request = peer_send(peer, "detach", "{}");
    job_await_count(job, "stalled", 1);
    run("switch"); /* returns when the hold has run out */
    run("stall detachComplete");
    job_await_count(job, "detachComplete", 1);
    assert_held_back("switch", request);
    end();
}

Test(hold, a_forced_attach_that_is_stuck_lets_launches_through)
{
    begin();
    run(SPIN " stream=1");
    run("stall attachComplete");
    peer_send(peer, "dump", "{'force': true}");
    job_await_count(job, "stalled", 1);
    run("launch quick");
    run("stall");
    end();
}

Test(hold, new_work_waits_out_a_long_attach_though_other_calls_do_not)
{
    prepare_thread("attachComplete", "switch + launch quick");
    uint64_t switches = run("count cuCtxSetCurrent");
    int64_t request = peer_send(peer, "attach", "{}");
    job_await_count(job, "cuCtxSetCurrent", switches + 1);
    clock_sleep(200 * MILLISECOND);
    cr_assert_eq(run("count cuLaunchKernel"), 0);
    run("stall");
    peer_reply(peer, request);
    end();
}

/* One call that began after `start` is stalled, and `method` must wait until it seems stuck. */
static void check_awaited(int64_t start, const char *method, const char *step)
{
    job_await_count(job, "stalled", 1);
    peer_send(peer, method, "{'force': true}");
    job_await(job, run("count %s", step) > 0);
    cr_assert_geq(clock_now() - start, LONGEST_CALL, "%s overlapped a call", step);
    run("stall");
    run("join");
    end();
}

static void check_attach_awaits(const char *driver_call)
{
    begin();
    run("repeat 3 launch quick");
    int64_t start = clock_now();
    run("stall %s", driver_call);
    run("thread repeat 100 launch quick");
    check_awaited(start, "attach", "cudbgApiAttach");
}

Test(hold, an_attach_awaits_a_launch)
{
    check_attach_awaits("cuLaunchKernel");
}

Test(hold, an_attach_awaits_a_marker)
{
    check_attach_awaits("cuStreamWriteValue64");
}

Test(hold, a_detach_awaits_a_launch_that_a_long_attach_held_back)
{
    prepare_thread("attachComplete", "launch quick");
    int64_t request = peer_send(peer, "attach", "{}");
    job_await_count(job, "stalled", 1);
    clock_sleep(LONGEST_CALL);
    int64_t start = clock_now();
    run("stall cuLaunchKernel");
    peer_reply(peer, request);
    check_awaited(start, "detach", "cudbgApiDetach");
}

Test(hold, a_detach_awaits_a_context_switch)
{
    begin();
    call("attach", "{}");
    int64_t start = clock_now();
    run("stall cuCtxSetCurrent@1");
    run("thread launch quick + launch quick + switch");
    check_awaited(start, "detach", "cudbgApiDetach");
}
