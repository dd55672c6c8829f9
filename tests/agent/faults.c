/* The driver hides exceptions from a program while a debugger is attached. The agent must not. */
#include "tests/agent/fixture.h"

static void check_program_fails(int expected)
{
    int status = job_try(job, "sync");
    cr_assert_eq(status, expected, "sync gave %d\n%s", status, job_log(job));
    cr_assert_eq(job_try(job, "launch quick"), expected);
    cr_assert_eq(job_try(job, "data read"), expected);
    cr_assert_eq(job_finish(job), 0, "%s", job_log(job));
}

static void check_caught(const char *fault, const char *name, int status)
{
    begin("WARPSPY_CATCH_FAULTS=1");
    run("launch doomed grid=2 fault=%s at=0x30", fault);
    json_object *stop = call("wait", "{}");
    assert_at(stop, "reason", "fault");
    assert_contains(text_at(stop, "exception"), name);
    assert_at(stop, "focus.function", "doomed");
    cr_assert_eq(access(text_at(stop, "snapshot"), R_OK), 0);
    const struct snapshot *saved = await_report();
    cr_assert_str_eq(saved->trigger, "fault");
    cr_assert_gt(saved->faults.count, 0);
    cr_assert_eq(pc_of(stop), saved->kernels.items[0].entry + 0x30);
    call("continue", "{}");
    check_program_fails(status);
}

Test(faults, an_illegal_load_stops_and_then_fails_the_program)
{
    check_caught("load", "illegal address", STATUS_ILLEGAL_ADDRESS);
}

Test(faults, so_does_a_misaligned_address)
{
    check_caught("misaligned", "misaligned", STATUS_MISALIGNED_ADDRESS);
}

Test(faults, so_does_an_assertion)
{
    check_caught("assert", "assert", STATUS_ASSERT);
}

Test(faults, so_does_a_trap)
{
    check_caught("trap", "trap", STATUS_LAUNCH_FAILED);
}

/* Until the GPU is suspended, nothing else shows a trap. */
Test(faults, so_does_one_whose_event_is_lost)
{
    begin("WARPSPY_CATCH_FAULTS=1", "STANDIN_FAIL=stopEvent");
    run("launch doomed grid=2 fault=trap at=0x30");
    assert_at(call("wait", "{}"), "reason", "fault");
    call("continue", "{}");
    assert_contains(job_log(job), "before any word of it from the driver");
    check_program_fails(STATUS_LAUNCH_FAILED);
}

Test(faults, so_does_a_stack_overflow)
{
    check_caught("stack", "out-of-range shared or local address", STATUS_ILLEGAL_ADDRESS);
}

/* No event tells of this one, and the program's own synchronization succeeds in the driver. */
Test(faults, a_store_as_the_last_act_fails_the_next_synchronization)
{
    begin();
    call("attach", "{}");
    run("launch quick fault=store");
    job_send(job, "sync");
    peer_close(peer);
    cr_assert_eq(job_receive(job), STATUS_ILLEGAL_ADDRESS);
    assert_contains(job_log(job), "illegal address");
    check_program_fails(STATUS_ILLEGAL_ADDRESS);
}

Test(faults, a_store_is_found_before_detaching)
{
    begin();
    call("attach", "{}");
    run("launch quick fault=store");
    call("detach", "{}");
    job_await_log(job, "illegal address");
    await_detached();
    check_program_fails(STATUS_ILLEGAL_ADDRESS);
}

Test(faults, a_thread_that_was_already_waiting_gets_the_error)
{
    begin();
    run("thread repeat 1 launch spin hold fault=load + sync");
    job_await_count(job, "waiting", 1);
    call("attach", "{}");
    run("release");
    assert_at(call("wait", "{}"), "reason", "fault");
    peer_close(peer);
    cr_assert_eq(job_try(job, "join"), STATUS_ILLEGAL_ADDRESS);
    check_program_fails(STATUS_ILLEGAL_ADDRESS);
}

Test(faults, between_the_samples_of_a_dump_nobody_has_to_continue)
{
    begin();
    run("launch spin hold fault=load");
    int64_t request = peer_send(peer, "dump", "{'force': true, 'samples': 8, 'interval': 0.2}");
    job_await(job, run("count resumeDevice") > 0);
    run("release");
    cr_assert_not_null(json_get(peer_reply(peer, request), "result"));
    check_program_fails(STATUS_ILLEGAL_ADDRESS);
}

Test(faults, an_unattended_stop_ends_with_the_lease)
{
    begin("WARPSPY_CATCH_FAULTS=1", "WARPSPY_LEASE=200ms");
    run("launch quick fault=load");
    check_program_fails(STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(job_files(job, REPORTS, NULL), 1);
}

Test(faults, another_device_is_not_failed)
{
    begin("STANDIN_DEVICES=2", "WARPSPY_CATCH_FAULTS=1", "WARPSPY_LEASE=50ms");
    run("start device=1");
    run("launch quick fault=load");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    run("start device=0");
    run("launch quick");
    end();
}

Test(faults, an_old_exception_is_not_reported_again)
{
    begin("WARPSPY_CATCH_FAULTS=1", "WARPSPY_LEASE=50ms");
    run("launch quick fault=load");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    peer_dump(peer, "{'warps': true}");
    peer_dump(peer, "{'warps': true}");
    cr_assert_eq(job_files(job, REPORTS, NULL), 1);
    run("close reset");
    run("start");
    run("launch quick");
    end();
}

Test(faults, after_a_reset_the_next_one_is_caught_and_has_its_own_code)
{
    begin("WARPSPY_CATCH_FAULTS=1", "WARPSPY_LEASE=50ms");
    run("launch quick fault=assert");
    cr_assert_eq(job_try(job, "sync"), STATUS_ASSERT);
    run("close reset");
    run("start");
    run("launch quick fault=load");
    check_program_fails(STATUS_ILLEGAL_ADDRESS);
}

Test(faults, one_during_the_creation_of_another_context_is_not_lost)
{
    begin("STANDIN_DEVICES=2", "WARPSPY_LEASE=50ms");
    call("attach", "{}");
    run("launch spin hold fault=load");
    run("stall cuCtxCreate");
    run("thread create device=1");
    job_await_count(job, "stalled", 1);
    run("release");
    call("wait", "{}");
    call("continue", "{}");
    run("stall");
    run("join");
    check_program_fails(STATUS_ILLEGAL_ADDRESS);
}

Test(faults, a_breakpoint_just_past_a_trap_instruction_is_no_fault)
{
    begin();
    stop_at("guarded+0x20", "guarded block=64");
    call("step", "{'by': 'instruction', 'count': 5}");
    call("continue", "{}");
    end();
}

Test(faults, with_no_client_a_caught_one_is_saved_and_let_through)
{
    job = job_start("WARPSPY_CATCH_FAULTS=1");
    run("start");
    run("launch doomed fault=load");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_str_eq(await_report()->trigger, "fault");
    cr_assert_null(strstr(job_log(job), "stopped until"));
}
