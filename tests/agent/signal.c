/* WARPSPY_SIGNAL in processes that have not called cuInit, or never will. */
#include "tests/agent/fixture.h"

#define SIGNAL "WARPSPY_SIGNAL=USR2"

enum {
    SIGNALLED = 128,
    ACTION_DEFAULT = 0,
    ACTION_IGNORE = 1,
};

/* The job is in a read of its next command, or about to be. */
static void check_survives(void)
{
    kill(job->pid, SIGUSR2);
    run("count queued");
}

static int run_script(const char *shell, const char *script)
{
    job = job_start_program(WORDS(shell, "-c", script), WORDS(SIGNAL));
    return job_finish(job);
}

Test(signal, is_harmless_before_initialization_and_reports_afterwards)
{
    job = job_start(SIGNAL);
    run("count queued");
    check_survives();
    run("start");
    ask_for_report();
    await_report();
    end();
    cr_assert_eq(job_files(job, REPORTS, NULL), 1);
}

Test(signal, is_harmless_where_the_agent_is_disabled_or_steps_aside)
{
    const char *const reasons[] = {"WARPSPY_DISABLE=1", "NV_COMPUTE_PROFILER_PERFWORKS_DIR=/"};
    for (size_t index = 0; index < COUNT_OF(reasons); index++) {
        job = job_start(SIGNAL, reasons[index]);
        run("start");
        check_survives();
        end();
    }
}

Test(signal, the_program_sees_the_default_action_and_may_restore_it)
{
    job = job_start(SIGNAL);
    cr_assert_eq(run("action %d", SIGUSR2), ACTION_DEFAULT);
    const char *const ways[] = {"default", "default simple"};
    for (size_t index = 0; index < COUNT_OF(ways); index++) {
        cr_assert_eq(run("action %d ignore simple", SIGUSR2), ACTION_DEFAULT);
        cr_assert_eq(run("action %d %s", SIGUSR2, ways[index]), ACTION_IGNORE);
        check_survives();
    }
}

Test(signal, other_signals_keep_their_default_action)
{
    job = job_start(SIGNAL);
    run("action %d default", SIGUSR1);
    kill(job->pid, SIGUSR1);
    cr_assert_eq(job_finish(job), SIGNALLED + SIGUSR1);
}

Test(signal, shells_and_their_children_survive_it_and_can_trap_it)
{
    skip_if_sanitized();
    const char *const shells[] = {"sh", "bash"};
    for (size_t index = 0; index < COUNT_OF(shells); index++) {
        cr_assert_eq(run_script(shells[index], "kill -USR2 $$; sh -c 'kill -USR2 $$; exit 7'"), 7);
        cr_assert_eq(run_script(shells[index], "trap 'exit 9' USR2; kill -USR2 $$; exit 1"), 9);
    }
}

Test(signal, is_not_taken_from_a_program_that_was_started_ignoring_it)
{
    job = job_start_program(WORDS("sh", "-c", "trap '' USR2; exec \"$0\"", TARGET_PATH),
                            WORDS(SIGNAL));
    run("start");
    assert_contains(job_log(job), "ignoring WARPSPY_SIGNAL");
    cr_assert_eq(run("action %d", SIGUSR2), ACTION_IGNORE);
    end();
}

Test(signal, a_handler_that_sends_it_again_ends_the_program)
{
    skip_if_sanitized();
    const char *const shells[] = {"sh", "bash"};
    for (size_t index = 0; index < COUNT_OF(shells); index++) {
        const char *again =
            "trap 'trap - USR2; kill -USR2 $$' USR2; sh -c 'kill -USR2 $PPID'; exit 1";
        cr_assert_eq(run_script(shells[index], again), SIGNALLED + SIGUSR2);
        const char *from_outside = "trap : USR2; trap - USR2; sh -c 'kill -USR2 $PPID'; exit 7";
        cr_assert_eq(run_script(shells[index], from_outside), 7);
    }
}
