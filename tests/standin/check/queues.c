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

/* How many rounds of `work` the driver takes behind a kernel that spins. Each round makes `call`
 * once. */
static uint64_t rounds_until_full(const char *scale, const char *work, const char *call)
{
    struct job *job = job_start("LD_PRELOAD=", scale);
    job_do(job, "start");
    job_do(job, "launch spin hold");
    uint64_t before = job_do(job, "count %s", call);
    job_do(job, "thread repeat 4200 %s", work);
    job_await_count(job, "blocked", 1);
    uint64_t calls = job_do(job, "count %s", call);
    cr_assert_eq(job_finish(job), 0);
    return calls - before - 1;
}

Test(queues, hold_as_much_as_the_real_ones)
{
    const char *scales[] = {"CUDA_SCALE_LAUNCH_QUEUES=", "CUDA_SCALE_LAUNCH_QUEUES=2x",
                            "CUDA_SCALE_LAUNCH_QUEUES=4x"};
    const struct {
        const char *work;
        const char *call;
        uint64_t measured[COUNT_OF(scales)];
    } cases[] = {
        {"launch quick", "cuLaunchKernel", {1021, 2045, 4093}},
        {"launch large", "cuLaunchKernel", {734, 1486, 2989}},
        {"launch huge", "cuLaunchKernel", {122, 247, 497}},
        {"upload pageable bytes=4096", "cuMemcpyHtoDAsync", {987, 1997, 4017}},
        {"upload pageable bytes=60000", "cuMemcpyHtoDAsync", {69, 139}},
        {"download", "cuMemcpyDtoHAsync", {1021, 2045}},
        {"launch quick + host", "cuLaunchKernel", {56, 56, 56}},
        {"launch quick + host + host", "cuLaunchKernel", {56, 56}},
        {"launch quick + record", "cuLaunchKernel", {510, 1022}},
        {"launch quick + copy", "cuLaunchKernel", {510}},
        {"launch quick + upload", "cuLaunchKernel", {510}},
        {"launch quick + wait-value satisfied", "cuLaunchKernel", {510}},
        {"launch quick + enqueue cuMemsetD8Async", "cuLaunchKernel", {510}},
        {"launch quick + enqueue cuMemsetD8Async empty", "cuLaunchKernel", {1021}},
        {"launch quick + enqueue cuMemFreeAsync", "cuLaunchKernel", {1021}},
        {"launch quick + record untimed + wait-event", "cuLaunchKernel", {1021}},
        {"launch quick + upload bytes=100000 + download", "cuLaunchKernel", {1021, 2045}},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        for (size_t scale = 0; scale < COUNT_OF(scales) && cases[index].measured[scale]; scale++) {
            uint64_t modelled =
                rounds_until_full(scales[scale], cases[index].work, cases[index].call);
            cr_expect_eq(modelled, cases[index].measured[scale], "%s with %s: %d",
                         cases[index].work, scales[scale], (int)modelled);
        }
}

Test(queues, nine_streams_fill_all_eight)
{
    struct job *job = start_bare();
    job_do(job, "launch spin hold stream=1");
    job_do(job, "record untimed stream=1");
    for (int stream = 2; stream <= 9; stream++)
        job_do(job, "wait-event stream=%d", stream);
    for (int round = 0; round < 907; round++)
        job_do(job, "repeat 1 copy stream=1 + copy stream=2 + copy stream=3 + copy stream=4 + copy "
                    "stream=5 + copy stream=6 + copy stream=7 + copy stream=8 + copy stream=9");
    job_do(job, "thread repeat 1 copy stream=1 + copy stream=2 + copy stream=3 + copy stream=4 + "
                "copy stream=5 + copy stream=6");
    job_await_count(job, "blocked", 1);
    cr_assert_eq(job_do(job, "count cuMemcpyAsync") - 1, 8 * 1021);
}

Test(queues, host_functions_alone_never_block)
{
    struct job *job = start_bare();
    job_do(job, "launch spin hold");
    job_do(job, "repeat 3000 host");
    job_do(job, "launch quick");
    cr_assert_eq(job_do(job, "count queued"), 2);
}

Test(queues, a_query_waits_for_a_thread_that_its_stream_blocks)
{
    struct job *job = start_bare();
    job_do(job, "launch spin hold stream=1");
    job_do(job, "thread repeat 1022 copy stream=1");
    job_await_count(job, "blocked", 1);
    job_do(job, "query stream=2");
    job_do(job, "thread query stream=1");
    job_await_count(job, "waiting", 1);
}

Test(queues, the_legacy_stream_covers_the_blocking_ones_and_not_the_reverse)
{
    struct job *job = start_bare();
    job_do(job, "stream 1 blocking");
    job_do(job, "stream 2 per-thread");
    for (int stream = 1; stream <= 3; stream++) {
        job_do(job, "launch spin hold stream=%d", stream);
        cr_assert_eq(job_try(job, "query"), stream < 3 ? STATUS_NOT_READY : STATUS_SUCCESS);
        job_do(job, "repeat 1 release + sync");
    }
    job_do(job, "launch spin hold");
    job_do(job, "query stream=1");
}

Test(queues, frees_and_pageable_downloads_wait_for_running_work)
{
    const char *calls[] = {"free", "free pinned", "free registered", "download pageable stream=1"};
    struct job *job = start_bare();
    for (size_t index = 0; index < COUNT_OF(calls); index++) {
        job_do(job, "launch spin hold stream=1");
        job_do(job, "thread %s", calls[index]);
        job_await_count(job, "waiting", 1);
        cr_assert_eq(job_try(job, "query stream=1"), STATUS_NOT_READY);
        job_do(job, "repeat 1 release + join");
    }
}

Test(queues, a_hang_ends_with_a_signal_from_another_stream)
{
    struct job *job = start_bare();
    job_do(job, "hang launch spin hold stream=1 + launch quick stream=1");
    cr_assert_eq(job_do(job, "count waiting"), 1);
    job_do(job, "thread park + sleep ms=1 + signal stream=2");
    job_await(job, job_do(job, "parked") == 1);
    job_do(job, "unpark");
    job_await_count(job, "waiting", 0);
    cr_assert_eq(job_do(job, "count kernels"), 2);
    job_do(job, "join");
    cr_assert_eq(job_finish(job), 0, "%s", job_log(job));
}

Test(queues, cupti_subscribes_where_no_debugger_has_attached)
{
    cr_assert_eq(job_do(start_bare(), "profile"), 0);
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
