/* The driver's ways of crashing a job that has been debugged. The stand-in aborts at each. */
#include <stdio.h>

#include "tests/agent/fixture.h"

enum {
    EVENT_INTERNAL_ERROR = 4,
    EVENT_TIMEOUT = 9,
};

static void check_context_ends(const char *start, const char *closing)
{
    job = job_start();
    peer = (run("%s", start), peer_connect(job));
    for (int round = 0; round < 2; round++) {
        run(HANG);
        cr_assert_eq(dumped_warps(), HUNG_WARPS);
        await_detached();
        run("release");
        run("%s", closing);
        run("%s", start);
    }
    dump();
    run("%s", closing);
    int status = job_finish(job);
    cr_assert_eq(status, 0, "%s: exit status %d\n%s", closing, status, job_log(job));
}

Test(traps, a_context_may_end_after_a_dump)
{
    check_context_ends("start", "close reset");
    check_context_ends("start", "close release");
    check_context_ends("start plain", "close destroy");
}

Test(traps, a_context_that_no_attach_saw_ends_without_one)
{
    begin();
    run("close reset");
    run("start");
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    dump();
    await_detached();
    run("context plain");
    run("close destroy");
    cr_assert_eq(job_finish(job), 0);
}

Test(traps, one_of_two_contexts_ends_after_a_dump)
{
    begin_hung("STANDIN_DEVICES=2");
    run("start device=1");
    dump();
    await_detached();
    run("close reset");
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    run("context");
    end();
}

Test(traps, a_context_ends_during_an_attach)
{
    begin();
    for (int round = 0; round < 20; round++) {
        int64_t request = peer_send(peer, "dump", "{'interval': 0.001}");
        clock_sleep(round * 200 * MICROSECOND);
        run("close reset");
        run("start");
        cr_assert_not_null(json_get(peer_reply(peer, request), "result"));
    }
    end();
}

Test(traps, a_context_ends_once_a_stop_does)
{
    begin();
    for (int round = 0; round < 40; round++) {
        call("pause", "{}");
        job_send(job, "close reset");
        if (round % 2)
            call("continue", "{}");
        peer_close(peer);
        cr_assert_eq(job_receive(job), 0);
        run("start");
        peer = peer_connect(job);
    }
    run(HANG);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}

Test(traps, no_suspension_overtakes_a_destruction)
{
    begin();
    call("attach", "{}");
    run("context plain");
    run("stall cuCtxDestroy");
    run("thread close destroy");
    job_await_count(job, "stalled", 1);
    int64_t request = peer_send(peer, "pause", "{}");
    clock_sleep(100 * MILLISECOND);
    cr_assert_eq(run("count suspended"), 0);
    run("stall");
    cr_assert_not_null(json_get(peer_reply(peer, request), "result"));
    run("join");
    call("continue", "{}");
    run("context");
    end();
}

Test(traps, no_destruction_begins_during_a_stop_at_a_module)
{
    begin();
    call("hold", "{'modules': true}");
    run("stall suspendDevice");
    run("thread repeat 1 await stalled + close reset");
    run("thread load");
    job_await_count(job, "stalled", 1);
    clock_sleep(100 * MILLISECOND);
    cr_assert_eq(run("count cuDevicePrimaryCtxReset"), 0);
    run("stall");
    peer_close(peer);
    run("join");
    cr_assert_eq(run("count cuDevicePrimaryCtxReset"), 1);
    cr_assert_eq(job_finish(job), 0);
}

Test(traps, every_event_is_acknowledged)
{
    begin();
    call("attach", "{}");
    run("repeat 20 load + launch quick + launch caller + unload");
    run("start plain");
    run("close destroy");
    assert_at(peer_status(peer), "state", "attached");
    call("detach", "{}");
    await_detached();
    run("context");
    end();
}

Test(traps, trouble_in_the_driver_ends_in_a_clean_detach)
{
    const int events[] = {EVENT_INTERNAL_ERROR, EVENT_TIMEOUT};
    for (size_t index = 0; index < COUNT_OF(events); index++) {
        begin();
        stop_at("quick", "quick");
        call("break", "{'location': 'quick'}");
        run("send-event %d", events[index]);
        await_detached();
        cr_assert_str_not_empty(job_log(job));
        run("launch quick");
        end();
    }
}

static void begin_with_core_dumps(struct job *owner, const char *another)
{
    char variable[PATH_MAX];
    snprintf(variable, sizeof variable, "CUDA_COREDUMP_FILE=%s", job_path(owner, "gpu.core"));
    begin("CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1", variable, another);
}

Test(traps, the_users_own_core_dumps_keep_working)
{
    struct job *owner = job_start();
    begin_with_core_dumps(owner, NULL);
    assert_contains(text_at(peer_status(peer), "debugger.warning"), "core dump");
    run("launch quick fault=load");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(job_files(owner, "gpu.core", NULL), 1);
}

Test(traps, the_watchdog_does_not_cost_the_user_their_core_dumps)
{
    struct job *owner = job_start();
    begin_with_core_dumps(owner, "WARPSPY_WATCHDOG=50ms");
    run("launch spin hold fault=load");
    await_report();
    run("release");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(job_files(owner, "gpu.core", NULL), 1, "%s", job_log(job));
}

Test(traps, with_core_dumps_enabled_a_user_can_still_attach)
{
    begin_with_core_dumps(job_start(), NULL);
    run(HANG);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    assert_contains(job_log(job), "core dump");
    end();
}

Test(traps, a_breakpoint_stops_although_its_event_is_lost)
{
    begin("STANDIN_FAIL=stopEvent");
    assert_at(stop_at("quick", "quick"), "reason", "breakpoint");
    cr_assert_eq(run("count stopEvent"), 1);
}

Test(traps, breakpoints_that_would_no_longer_hold_are_dropped_aloud)
{
    begin("STANDIN_FAIL=stepOver");
    call("break", "{'location': 'quick', 'after': 1}");
    run("launch quick");
    run("sync");
    job_await_log(job, "The breakpoints are dropped");
    await_detached();
    cr_assert_eq(json_length(json_get(call("breakpoints", "{}"), "breakpoints")), 0);
    run("launch quick");
    end();
}

Test(traps, a_dump_goes_no_further_once_the_driver_has_timed_out)
{
    begin_hung("STANDIN_FAIL=suspendWait*1");
    const struct snapshot *snapshot = dump();
    cr_assert_eq(snapshot->samples.count, 1);
    cr_assert_eq(snapshot->notes.count, 2);
    assert_contains(snapshot->notes.items[0], "The driver timed out");
    await_detached();
    cr_assert_eq(dump()->samples.count, 2);
    end();
}

/* Whether an agent holds the turn of the GPU at bus 0 in this domain. */
static bool turn_is_held(unsigned domain)
{
    char name[64];
    snprintf(name, sizeof name, "@warpspy-gpu-%x00:%02x@", domain, (unsigned)job->pid);
    return strstr(process_file("net/unix"), name) != NULL;
}

Test(traps, gpus_that_differ_only_in_their_pci_domain_are_told_apart)
{
    begin("STANDIN_DEVICES=2", "STANDIN_PCI_DOMAIN=7", "STANDIN_STALL=stepOver");
    run("start device=1");
    call("break", "{'location': 'quick', 'after': 1}");
    run("launch quick");
    job_await_count(job, "stalled", 1);
    cr_assert(turn_is_held(8) && !turn_is_held(7));
    run("stall");
    run("sync");
    run(HANG);
    cr_assert_eq(snapshot_device(dump(), 1)->pci_domain, 8);
    end();
}

Test(traps, agents_on_one_gpu_take_turns_at_stepping)
{
    char same_gpu[sizeof "STANDIN_PCI_DEVICE=2147483647"];
    snprintf(same_gpu, sizeof same_gpu, "STANDIN_PCI_DEVICE=%d", getpid());
    begin(same_gpu, "STANDIN_STALL=stepOver");
    struct job *other = job_start(same_gpu, "WARPSPY_BREAK=quick");
    struct peer *client = (job_do(other, "start"), peer_connect(other));
    job_do(other, "launch quick");
    peer_call(client, "wait", "{}");
    call("break", "{'location': 'quick', 'after': 1}");
    run("launch quick");
    job_await_count(job, "stalled", 1);

    int64_t began = clock_now();
    peer_call(client, "continue", "{}");
    cr_assert_geq(clock_now() - began, SECOND, "it stepped while the first one did");
    job_do(other, "sync");
    run("stall");
    end();
}
