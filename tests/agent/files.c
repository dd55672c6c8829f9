/* Where the log and the reports go, and what happens when they cannot. */
#include <stdio.h>
#include <sys/resource.h>

#include "tests/agent/fixture.h"

#define SIGNAL "WARPSPY_SIGNAL=USR2"
#define LOGS_AT_START "WARPSPY_LEASE=nonsense"

static void start_in_own_directory(const char *const *variables)
{
    job = job_start_program(WORDS("sh", "-c", "cd \"$WARPSPY_DIR\" && exec \"$0\"", TARGET_PATH),
                            variables);
}

static void assert_no_signal_pending(void)
{
    char script[PATH_MAX];
    snprintf(script, sizeof script, "cat /proc/%d/task/*/status | grep -E '^(Sig|Shd)Pnd'",
             job->pid);
    const char *masks = job_run(job, WORDS("sh", "-c", script)).output;
    assert_contains(masks, "SigPnd");
    cr_assert_null(strpbrk(masks, "123456789abcef"), "%s", masks);
}

Test(files, a_log_past_the_size_limit_raises_no_signal)
{
    const char *const logs[] = {"WARPSPY_LOG=stderr", "WARPSPY_LOG=agent.log"};
    for (size_t index = 0; index < COUNT_OF(logs); index++) {
        start_in_own_directory(WORDS(logs[index], SIGNAL, LOGS_AT_START));
        run("count queued");
        limit_job(RLIMIT_FSIZE, 16);
        run("start");
        peer = peer_connect(job);
        call("subscribe", "{}");
        ask_for_report();
        while (!strstr(text_at(peer_event(peer, "log"), "message"), "cannot save"))
            continue;
        assert_no_signal_pending();
        cr_assert_str_empty(job_log(job));
        end();
    }
}

Test(files, stderr_is_not_a_files_name)
{
    const char *const logs[] = {"WARPSPY_LOG=stderr", "WARPSPY_LOG= STDERR\r", "WARPSPY_LOG=-"};
    for (size_t index = 0; index < COUNT_OF(logs); index++) {
        start_in_own_directory(WORDS(logs[index], LOGS_AT_START));
        run("start");
        assert_contains(job_log(job), "WARPSPY_LEASE");
        end();
        cr_assert_eq(job_files(job, "*", NULL), 1);
    }
}

Test(files, the_job_does_not_write_over_a_log_that_is_its_output_too)
{
    skip_if_sanitized();
    const char *const logs[] = {"WARPSPY_LOG=/dev/stdout", "WARPSPY_LOG=Stdout", "WARPSPY_LOG=out"};
    const char *script = "cd \"$WARPSPY_DIR\" && { \"$0\" init; seq 1000; } > out";
    for (size_t index = 0; index < COUNT_OF(logs); index++) {
        job = job_start_program(WORDS("sh", "-c", script, TARGET_PATH),
                                WORDS(logs[index], LOGS_AT_START));
        cr_assert_eq(job_finish(job), 0);
        const char *written = job_run(job, WORDS("cat", job_path(job, "out"))).output;
        assert_contains(written, "ignoring WARPSPY_LEASE");
        assert_contains(written, "\n1\n2\n3\n");
    }
}

Test(files, a_log_that_cannot_be_opened_is_named_with_the_reason)
{
    job = job_start("WARPSPY_LOG=/proc/none/log");
    run("start");
    assert_contains(job_log(job), "/proc/none/log: No such file");
    end();
}

Test(files, a_log_that_names_a_descriptor_is_never_a_file_of_the_jobs)
{
    skip_if_sanitized();
    const char *const scripts[] = {
        "WARPSPY_LOG=/dev/fd/3 \"$0\" init 3<data 2>log",
        "\"$1\" run --log /dev/fd/3 sh -c '\"$0\" init 3>>data' \"$0\" 3>log",
    };
    for (size_t index = 0; index < COUNT_OF(scripts); index++) {
        char script[PATH_MAX];
        snprintf(script, sizeof script, "cd \"$WARPSPY_DIR\" && touch data && %s", scripts[index]);
        job = job_start_program(WORDS("sh", "-c", script, TARGET_PATH, CLI_PATH),
                                WORDS(LOGS_AT_START));
        cr_assert_eq(job_finish(job), 0);
        cr_assert_str_empty(job_run(job, WORDS("cat", job_path(job, "data"))).output);
        assert_contains(job_run(job, WORDS("cat", job_path(job, "log"))).output, "WARPSPY_LEASE");
    }
}

Test(files, a_log_on_a_pipe_does_not_keep_it_open)
{
    skip_if_sanitized();
    const char *script = "cd \"$WARPSPY_DIR\" && mkfifo pipe && "
                         "{ { cat pipe > log; touch ended; } & exec \"$0\" 9> pipe; }";
    job = job_start_program(WORDS("sh", "-c", script, TARGET_PATH),
                            WORDS("WARPSPY_LOG=/dev/fd/9", LOGS_AT_START));
    run("start");
    run("close-descriptors 9 9");
    job_await(job, job_files(job, "ended", NULL) == 1);
    assert_contains(job_run(job, WORDS("cat", job_path(job, "log"))).output, "WARPSPY_LEASE");
    end();
}

Test(files, a_tilde_is_the_home_directory)
{
    struct job *home = job_start();
    char variable[PATH_MAX];
    snprintf(variable, sizeof variable, "HOME=%s", home->directory);
    start_in_own_directory(WORDS(variable, "WARPSPY_REPORT_DIR= ~/reports"));
    run("start");
    cr_assert_eq(job_files(home, "reports", NULL), 1);
    cr_assert_eq(job_files(job, "[~]", NULL), 0);
    end();
}

Test(files, a_relative_socket_directory_is_from_where_the_job_started)
{
    skip_if_sanitized();
    const char *const scripts[] = {
        "cd \"$WARPSPY_DIR\" && WARPSPY_DIR=sockets exec \"$0\" 'chdir /proc' -",
        "cd \"$WARPSPY_DIR\" && WARPSPY_DIR=sockets exec \"$1\" run env -C /proc \"$0\""};
    for (size_t index = 0; index < COUNT_OF(scripts); index++) {
        job = job_start_program(WORDS("sh", "-c", scripts[index], TARGET_PATH, CLI_PATH), WORDS());
        job_send(job, "start");
        job_await(job, job_files(job, "sockets/*.sock", NULL) == 1);
        cr_assert_eq(job_finish(job), 0);
    }
}

Test(files, relative_paths_are_from_where_the_program_started)
{
    start_in_own_directory(WORDS(SIGNAL, "WARPSPY_LOG=agent.log", "WARPSPY_REPORT_DIR=a/b/c/"));
    struct job *elsewhere = job_start();
    run("chdir %s", elsewhere->directory);
    run("start");
    cr_assert_eq(job_files(job, "a/b/c", NULL) + job_files(job, "agent.log", NULL), 2);
    cr_assert_eq(rename(job_path(job, "a"), job_path(job, "gone")), 0);
    ask_for_report();
    job_await(job, job_files(job, "a/b/c/" REPORTS, NULL) == 1);
    cr_assert_eq(job_files(elsewhere, "*", NULL), 1);
    end();
}

/* Only the CLI's verdict gives the address that the stream waits on. */
static void check_verdict_is_logged(void)
{
    run("hang wait-value stream=1");
    json_object *report = job_cli(job, "dump", "--json").json;
    ask_for_report();
    job_await_log(job, "cannot save");
    job_await_log(job, text_at(report, "findings.0.address"));
    assert_at(report, "findings.0.kind", "stream-wait");
    assert_no_signal_pending();
    end();
}

Test(files, an_unusable_report_directory_is_named_at_the_start_and_the_verdict_is_still_logged)
{
    start_in_own_directory(WORDS(SIGNAL, "WARPSPY_REPORT_DIR=job.log/reports"));
    run("start");
    assert_contains(job_log(job), "WARPSPY_REPORT_DIR");
    check_verdict_is_logged();
}

Test(files, the_verdict_is_logged_under_a_size_limit_that_allows_no_file)
{
    skip_if_sanitized();
    const char *through_a_pipe = "exec 2> >(exec cat >&2); exec \"$0\"";
    job = job_start_program(WORDS("bash", "-c", through_a_pipe, TARGET_PATH), WORDS(SIGNAL));
    run("start");
    limit_job(RLIMIT_FSIZE, 0);
    check_verdict_is_logged();
}
