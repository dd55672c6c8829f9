/* Each of programs/unusual.c ends under the agent as it does alone. */
#include "tests/agent/fixture.h"

static void check(const char *habit)
{
    skip_if_sanitized();
    job = job_start_program(WORDS(UNUSUAL_PATH, habit), WORDS("LD_PRELOAD="));
    cr_assert_eq(job_finish(job), 0, "alone: %s", job_log(job));

    /* The start also tidies old records. */
    struct job *killed = job_start();
    job_do(killed, "start");
    kill(killed->pid, SIGKILL);
    job_finish(killed);
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "WARPSPY_DIR=%s", killed->directory);
    job = job_start_program(WORDS(UNUSUAL_PATH, habit), WORDS(directory));
    cr_assert_eq(job_finish(job), 0, "%s", job_log(job));
}

Test(habits, a_thread_with_a_small_stack_starts_the_driver)
{
    check("small-stack");
}

Test(habits, new_threads_get_the_smallest_stack)
{
    check("small-default-stack");
}

Test(habits, a_cancelled_thread_leaves_no_lock_held)
{
    check("cancel");
}

Test(habits, a_thread_still_calls_the_driver_while_the_agent_leaves)
{
    check("exit");
}

Test(habits, the_time_zone_is_chosen_after_the_start)
{
    check("time-zone");
}

Test(habits, a_constructor_waits_for_a_thread_that_calls_the_driver)
{
    check("constructor");
}
