/* The agent from preload to exit: it must not change how the program starts, forks or ends. */
#include <stdio.h>
#include <sys/stat.h>

#include "tests/agent/fixture.h"

enum {
    SIGNALLED = 128
};

static uint64_t signal_mask(const char *status, const char *field)
{
    return strtoull(strstr(status, field) + strlen(field), NULL, 16);
}

Test(life, inert_until_initialization)
{
    skip_if_sanitized();
    job = job_start("LD_PRELOAD=");
    run("count queued");
    size_t descriptors = process_entries("fd");
    job = job_start("WARPSPY_WATCHDOG=1s", "WARPSPY_SIGNAL=USR2", "WARPSPY_LEASE=nonsense");
    run("count queued");
    cr_assert_eq(process_entries("task"), 1);
    cr_assert_eq(process_entries("fd"), descriptors);
    cr_assert_eq(job_files(job, "*.sock", NULL), 0);
    cr_assert_eq(job_finish(job), 0);
    cr_assert_str_empty(job_log(job));
}

Test(life, disabled_it_stays_inert)
{
    job = job_start("WARPSPY_DISABLE= Yes ");
    run("start");
    run("repeat 2000 launch quick");
    cr_assert_eq(job_files(job, "*.sock", NULL), 0);
    cr_assert_eq(run("count cudbgGetAPI") + run("count cuEventRecord"), 0);
    cr_assert_eq(run("found cuLaunchKernel libcuda.so"), 1, "the program was given a hook");
    end();
}

Test(life, stands_by_in_silence_after_checking_the_debugger)
{
    job = job_start();
    run("init");
    cr_assert_eq(run("count initialize"), 0);
    run("start");
    cr_assert_eq(run("count initialize"), 1);
    cr_assert_eq(run("count finalize"), 1);
    peer = peer_connect(job);
    json_object *status = peer_status(peer);
    assert_at(status, "protocol", "1");
    assert_at(status, "version", WARPSPY_VERSION);
    assert_at(status, "state", "standby");
    assert_at(status, "allow", "control");
    assert_at(status, "debugger.available", "true");
    assert_at(status, "debugger.api_version", "13.0.163");
    assert_at(status, "debugger.attaches", "0");
    assert_at(status, "pacing.enabled", "true");
    assert_at(status, "pacing.bound", "null");
    assert_at(status, "watchdog", "null");
    assert_at(status, "rank", "null");
    assert_contains(text_at(status, "command"), "standin_target");
    cr_assert_eq(number_at(status, "pid"), job->pid);
    end();
    cr_assert_str_empty(job_log(job));
    cr_assert_eq(job_files(job, "*.sock", NULL), 0);
}

Test(life, labels_itself_with_the_launchers_rank)
{
    const char *const launchers[][2] = {{"RANK=3", "WORLD_SIZE=8"},
                                        {"SLURM_PROCID=3", "SLURM_NTASKS=8"},
                                        {"OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=8"}};
    for (size_t index = 0; index < COUNT_OF(launchers); index++) {
        begin(launchers[index][0], launchers[index][1]);
        assert_at(peer_status(peer), "rank", "3");
        assert_at(peer_status(peer), "world_size", "8");
        cr_assert_eq(dump()->rank, 3);
        end();
    }
}

Test(life, bad_values_are_logged_and_defaults_apply)
{
    begin("WARPSPY_PACING_BOUND=soon", "WARPSPY_ALLOW=everything", "WARPSPY_SIGNAL=KILL");
    assert_at(peer_status(peer), "pacing.bound", "null");
    assert_at(peer_status(peer), "allow", "inspect");
    assert_contains(job_log(job), "WARPSPY_PACING_BOUND");
    assert_contains(job_log(job), "WARPSPY_ALLOW");
    job_await_log(job, "WARPSPY_SIGNAL");
    end();
}

Test(life, values_are_read_as_people_type_them)
{
    begin("WARPSPY_PACING_BOUND= 1M30S\r", "WARPSPY_ALLOW= Write ");
    cr_assert_eq(number_at(peer_status(peer), "pacing.bound"), 90);
    assert_at(peer_status(peer), "allow", "write");
    end();
}

Test(life, logs_to_a_file_when_asked)
{
    struct job *reader = job_start();
    char variable[PATH_MAX];
    snprintf(variable, sizeof variable, "WARPSPY_LOG=%s", job_path(reader, "job.log"));
    begin(variable, "WARPSPY_LEASE=never");
    assert_contains(job_log(reader), "WARPSPY_LEASE");
    cr_assert_str_empty(job_log(job));
}

Test(life, signals_are_left_alone)
{
    job = job_start();
    run("count queued");
    const char *before = process_file("status");
    run("start");
    peer = peer_connect(job);
    dump();
    const char *after = process_file("status");
    /* The C library takes two real-time signals for itself with the first thread. */
    const char *const fields[] = {"SigBlk:", "SigIgn:", "SigCgt:"};
    for (size_t index = 0; index < COUNT_OF(fields); index++)
        cr_assert_eq(signal_mask(before, fields[index]) & INT32_MAX,
                     signal_mask(after, fields[index]) & INT32_MAX, "%s", fields[index]);
    const char *count_open_threads = "cat /proc/$0/task/*/status | grep -c 'SigBlk.*0000$'";
    struct cli_result threads =
        job_run(job, WORDS("sh", "-c", count_open_threads, text_at(peer_status(peer), "pid")));
    cr_assert_str_eq(threads.output, "1\n", "a thread of the agent takes the program's signals");
    end();
}

static void check_forks(void)
{
    run("fork");
    cr_assert_neq(job_try(job, "fork launch quick"), 0);
    run("fork exec true");
    cr_assert_eq(job_files(job, "*.sock", NULL), 1);
}

/* In a child of a threaded process, LeakSanitizer reports false leaks or waits on its own lock. */
/* As with gfortran's -ffpe-trap. The agent's threads start from the one that calls cuInit. */
Test(life, floating_point_traps_are_not_inherited)
{
    job = job_start();
    run("trap-floats");
    run("start");
    peer = peer_connect(job);
    cr_assert_neq(refusal_code("dump", "{'interval': 1e999}"), 0);
    cr_assert_eq(job_finish(job), 0);
}

Test(life, a_forked_child_leaves_the_parents_agent_alone)
{
    skip_if_sanitized();
    begin_hung();
    check_forks();
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    call("pause", "{}");
    check_forks();
    assert_at(peer_status(peer), "state", "stopped");
    call("continue", "{}");
    end();
}

Test(life, a_child_forked_before_initialization_gets_its_own_agent)
{
    job = job_start();
    job_send(job, "fork start + launch spin hold + sync");
    peer = peer_connect(job);
    peer_await(peer, "launches", "1");
    pid_t child = (pid_t)number_at(peer_status(peer), "pid");
    size_t warps = dumped_warps();
    kill(child, SIGKILL);
    cr_assert_neq(child, job->pid);
    cr_assert_eq(warps, 1);
}

Test(life, exec_inherits_no_descriptor_and_starts_afresh)
{
    job = job_start("LD_PRELOAD=");
    run("count queued");
    size_t descriptors = process_entries("fd");
    begin();
    dump();
    await_detached();
    run("exec /proc/self/exe join -");
    cr_assert_eq(process_entries("fd"), descriptors);
    cr_assert_null(peer_receive(peer));
    run("start");
    peer = peer_connect(job);
    assert_at(peer_status(peer), "debugger.attaches", "0");
    end();
}

static void check_exit(void)
{
    job_send(job, "exit 7");
    int status = job_finish(job);
    cr_assert_eq(status, 7, "exit status %d\n%s", status, job_log(job));
    cr_assert_eq(job_files(job, "*.sock", NULL), 0);
}

Test(life, exits_while_attached)
{
    begin();
    call("break", "{'location': 'caller'}");
    call("subscribe", "{}");
    int64_t waiting = peer_send(peer, "wait", "{}");
    peer_status(peer);
    check_exit();
    assert_at(peer_reply(peer, waiting), "result.reason", "exit");
    peer_event(peer, "exit");
}

Test(life, exits_while_stopped)
{
    begin_hung();
    call("pause", "{}");
    check_exit();
}

Test(life, exits_during_an_attach)
{
    for (int round = 0; round < 10; round++) {
        begin_hung();
        peer_send(peer, "dump", "{'force': true}");
        clock_sleep(round * 300 * MICROSECOND);
        check_exit();
    }
}

Test(life, exits_from_another_thread_during_the_first_attach)
{
    for (int round = 0; round < 10; round++) {
        begin();
        run("thread repeat 1 await attachComplete + exit 7");
        peer_send(peer, "attach", "{}");
        while (peer_receive(peer))
            continue;
        cr_assert_eq(job_finish(job), 7, "%s", job_log(job));
    }
}

Test(life, exits_from_a_signal_handler_while_held)
{
    skip_if_sanitized();
    job = job_start("WARPSPY_WAIT=on");
    run("handle %d exit", SIGTERM);
    job_send(job, "repeat 1 start + launch quick");
    peer = peer_connect(job);
    assert_at(call("wait", "{}"), "reason", "start");
    kill(job->pid, SIGTERM);
    cr_assert_eq(job_finish(job), SIGTERM, "%s", job_log(job));
}

Test(life, steps_aside_for_other_tools)
{
    const char *const tools[][2] = {{"NV_SANITIZER_INJECTION_PORT_BASE=1", "compute-sanitizer"},
                                    {"NV_COMPUTE_PROFILER_PERFWORKS_DIR=/", "Nsight Compute"}};
    for (size_t index = 0; index < COUNT_OF(tools); index++) {
        job = job_start(tools[index][0]);
        run("start");
        run("repeat 2000 launch quick");
        assert_contains(job_log(job), tools[index][1]);
        cr_assert_eq(run("count cudbgGetAPIVersion") + run("count cuEventRecord"), 0);
        end();
    }
}

Test(life, a_signal_ends_a_stopped_job_and_its_socket_is_not_in_the_way)
{
    begin_hung();
    call("pause", "{}");
    kill(job->pid, SIGTERM);
    cr_assert_eq(job_finish(job), SIGNALLED + SIGTERM);
    cr_assert_eq(job_cli(job, "status").status, ERROR_NO_AGENT);

    char variable[PATH_MAX];
    snprintf(variable, sizeof variable, "WARPSPY_DIR=%s", job->directory);
    struct job *next = job_start(variable);
    job_do(next, "start");
    cr_assert_eq(number_at(job_cli(job, "status", "--json").json, "pid"), next->pid);
}

static void check_directory_refused(const char *directory)
{
    char variable[PATH_MAX];
    snprintf(variable, sizeof variable, "WARPSPY_DIR=%s", directory);
    job = job_start(variable);
    run("start");
    run("repeat 2000 launch quick");
    assert_contains(job_log(job), directory);
    end();
}

Test(life, a_planted_directory_or_link_is_refused_and_the_job_runs)
{
    struct job *owner = job_start();
    cr_assert_eq(mkdir(job_path(owner, "open"), S_IRWXU), 0);
    cr_assert_eq(chmod(job_path(owner, "open"), ACCESSPERMS), 0);
    cr_assert_eq(mkdir(job_path(owner, "real"), S_IRWXU), 0);
    cr_assert_eq(symlink("real", job_path(owner, "link")), 0);
    check_directory_refused(job_path(owner, "open"));
    check_directory_refused(job_path(owner, "link"));
    cr_assert_eq(job_files(owner, "*/*.sock", NULL), 0);
}

Test(life, a_log_that_cannot_be_written_does_no_harm)
{
    skip_if_sanitized();
    begin_hung("WARPSPY_LOG=/dev/full", "WARPSPY_WATCHDOG=50ms", "WARPSPY_LEASE=never");
    await_report();
    end();

    /* Nobody reads this job's standard error, so writing to it raises SIGPIPE. */
    job =
        job_start_program(WORDS("bash", "-c", "exec 2> >(true); wait $!; exec \"$0\"", TARGET_PATH),
                          WORDS("WARPSPY_LEASE=never"));
    run("start");
    run("launch quick fault=load");
    cr_assert_eq(job_try(job, "sync"), STATUS_ILLEGAL_ADDRESS);
    cr_assert_eq(job_finish(job), 0);
}
