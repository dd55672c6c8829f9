/* Without the agent, the stand-in's queues and captures behave as they did on an H100. */
#include <criterion/criterion.h>

#include "tests/standin/cuda_types.h"
#include "tests/support/job.h"

static struct job *start_bare(void)
{
    struct job *job = job_start("LD_PRELOAD=");
    job_do(job, "start");
    return job;
}

static uint64_t launches_until_full(const char *work)
{
    struct job *job = start_bare();
    job_do(job, "launch spin hold");
    job_do(job, "thread repeat 2000 %s", work);
    job_await_count(job, "blocked", 1);
    uint64_t launches = job_do(job, "count cuLaunchKernel");
    job_do(job, "release");
    job_do(job, "join");
    cr_assert_eq(job_finish(job), 0);
    return launches - 1;
}

Test(queues, hold_as_much_as_the_real_ones)
{
    const struct {
        const char *work;
        int measured;
    } cases[] = {{"launch quick", 1021},
                 {"launch large", 732},
                 {"launch huge", 121},
                 {"launch quick + record", 510},
                 {"launch quick + record untimed", 1021},
                 {"launch quick + host", 56}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        int modelled = (int)launches_until_full(cases[index].work);
        cr_expect_leq(abs(modelled - cases[index].measured), 1, "%s: %d", cases[index].work,
                      modelled);
    }
}

Test(queues, a_query_from_any_thread_spoils_a_capture)
{
    struct job *job = start_bare();
    job_do(job, "stream 2");
    job_do(job, "capture stream=1");
    job_do(job, "thread query stream=2");
    cr_assert_eq(job_try(job, "join"), STATUS_CAPTURE_UNSUPPORTED);
    cr_assert_eq(job_try(job, "instantiate stream=1"), STATUS_CAPTURE_INVALIDATED);
}

Test(queues, a_fault_is_sticky)
{
    struct job *job = start_bare();
    job_do(job, "launch quick fault=store");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(job_try(job, "launch quick"), STATUS_ILLEGAL_ADDRESS);
}

Test(queues, an_event_can_part_programmatic_launches)
{
    struct job *job = start_bare();
    job_do(job, "repeat 1 launch spin hold + launch quick programmatic + record + launch quick "
                "programmatic");
    cr_assert_eq(job_do(job, "count separated"), 1);
}
