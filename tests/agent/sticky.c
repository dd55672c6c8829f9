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
