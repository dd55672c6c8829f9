/* What the log says of a fault, with no debugger. */
#include "tests/agent/fixture.h"

static const char *fault_among_others(void)
{
    run("repeat 100 launch caller stream=1");
    run("launch meet hold fault=load stream=1");
    run("repeat 27 launch quick stream=1");
    run("record untimed stream=1");
    run("wait-event stream=2");
    run("launch large stream=2");
    run("repeat 200 launch spin stream=1");
    run("release");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    return job_log(job);
}

Test(sticky, the_launches_that_can_have_caused_it_are_logged_once)
{
    begin();
    const char *log = fault_among_others();
    assert_contains(log, "meet<<<");
    assert_contains(log, "quick<<<(1,1,1),(32,1,1)>>> on stream");
    assert_contains(log, "--locate-faults");
    cr_assert_null(strstr(log, "spin<<<"), "those behind a marker have not begun: %s", log);
    size_t logged = strlen(log);
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(strlen(job_log(job)), logged);
}

Test(sticky, locating_names_the_one)
{
    begin("WARPSPY_LOCATE_FAULTS=on");
    run("launch huge stream=3");
    const char *log = fault_among_others();
    assert_contains(log, "the only launch");
    assert_contains(log, "meet<<<");
}

Test(sticky, the_watchdog_logs_one_that_the_program_never_asks_about)
{
    begin("WARPSPY_WATCHDOG=1s");
    run("launch meet fault=load");
    job_await_log(job, "meet<<<");
    assert_at(call("launches", "{}"), "launches.0.finished", "false");
    assert_at(peer_status(peer), "streams", "[]");
}

Test(sticky, every_error_that_ends_a_context_counts)
{
    const int errors[] = {214, 226, 702, 721, 810, 911};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        begin();
        run(SPIN);
        run("fail cuCtxSynchronize=%d", errors[i]);
        cr_assert_eq(job_try(job, "sync"), errors[i]);
        assert_contains(job_log(job), "spin<<<");
    }
}

Test(sticky, a_dump_and_a_record_lead_with_it)
{
    begin("WARPSPY_LOCATE_FAULTS=on");
    fault_among_others();
    const char *told = "failed with CUDA_ERROR_ILLEGAL_ADDRESS after meet<<<";
    assert_contains(text_at(job_cli(job, "dump", "--json").json, "findings.0.summary"), told);
    job_send(job, "exit 1");
    cr_assert_eq(job_finish(job), 1);
    json_object *report = job_cli(job, "show", "--json", job->directory).json;
    assert_contains(text_at(report, "findings.0.summary"), told);
    cr_assert_eq(json_length(json_get(json_at(json_get(report, "findings"), 0), "suspects")), 1);
}

Test(sticky, it_is_of_the_streams_gpu_and_not_the_current_one)
{
    begin("STANDIN_DEVICES=2");
    run("launch meet hold fault=load stream=1");
    run("switch to=%lu", run("create device=1"));
    run("release");
    cr_assert_eq(job_try(job, "sync stream=1"), STATUS_ILLEGAL_ADDRESS);
    assert_contains(job_log(job), "meet<<<");
}

Test(sticky, a_reset_ends_it_and_the_next_one_is_logged)
{
    begin();
    run("launch meet fault=load");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    run("close reset");
    run("start");
    assert_at(job_cli(job, "dump", "--json").json, "sticky_error", "null");
    run("launch caller fault=load");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    assert_contains(job_log(job), "caller<<<");
}
