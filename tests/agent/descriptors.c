/* The descriptor table is the job's: whatever it closes or opens, the agent touches nothing of the
 * job's and goes on working. */
#include <stdio.h>
#include <sys/stat.h>

#include "tests/agent/fixture.h"

#define SIGNAL "WARPSPY_SIGNAL=USR2"
#define LOGS_AT_START "WARPSPY_LEASE=nonsense"

enum {
    MORE_THAN_THE_AGENT_HAD = 12
};

static const char *text_of(const char *name)
{
    return job_run(job, WORDS("cat", job_path(job, name))).output;
}

static void start_without_standard_error(void)
{
    job = job_start_program(WORDS("sh", "-c", "exec \"$0\" 2>&-", TARGET_PATH),
                            WORDS(SIGNAL, LOGS_AT_START));
}

/* A report is logged before its event is sent. */
static void make_it_log(void)
{
    size_t before = job_files(job, REPORTS, NULL);
    struct peer *listener = peer_connect(job);
    peer_call(listener, "subscribe", "{}");
    ask_for_report();
    peer_event(listener, "report");
    cr_assert_eq(job_files(job, REPORTS, NULL), before + 1);
}

static void await_new_socket(const char *old)
{
    const char *path;
    job_await(job, job_files(job, "*.sock", &path) == 1 && strcmp(path, old) != 0);
    peer = peer_connect(job);
}

static void check_checkpoint_is_spared(void)
{
    make_it_log();
    run("untouched");
    cr_assert_str_empty(text_of("checkpoint"));
    end();
}

Test(descriptors, standard_error_closed_at_the_start_is_not_the_jobs_first_file)
{
    start_without_standard_error();
    cr_assert_eq(run("open %s", job_path(job, "checkpoint")), STDERR_FILENO);
    run("start");
    check_checkpoint_is_spared();
}

Test(descriptors, nor_after_a_library_has_silenced_it_for_a_moment)
{
    start_without_standard_error();
    cr_assert_eq(run("open %s", job_path(job, "checkpoint")), STDERR_FILENO);
    run("redirect /dev/null briefly");
    run("start");
    check_checkpoint_is_spared();
}

Test(descriptors, nor_when_it_is_closed_later)
{
    for (int started = 0; started < 2; started++) {
        job = job_start(SIGNAL, LOGS_AT_START);
        if (started)
            run("start");
        run("close-descriptors 2 2");
        cr_assert_eq(run("open %s", job_path(job, "checkpoint")), STDERR_FILENO);
        if (!started)
            run("start");
        check_checkpoint_is_spared();
    }
}

Test(descriptors, the_log_follows_a_deliberate_redirection)
{
    job = job_start(SIGNAL, LOGS_AT_START);
    run("redirect %s", job_path(job, "first"));
    run("start");
    assert_contains(text_of("first"), "WARPSPY_LEASE");
    run("redirect %s freopen", job_path(job, "second"));
    run("redirect /dev/null briefly");
    make_it_log();
    assert_contains(text_of("second"), "signal: saved");
    cr_assert_str_empty(job_log(job));
    end();

    start_without_standard_error();
    run("redirect %s", job_path(job, "first"));
    run("start");
    assert_contains(text_of("first"), "WARPSPY_LEASE");
}

Test(descriptors, the_standard_numbers_stay_free)
{
    start_without_standard_error();
    job_send(job, "repeat 1 close-descriptors 0 1 + start + launch spin hold + sync");
    peer = peer_connect(job);
    peer_await(peer, "launches", "1");
    for (int number = 0; number <= STDERR_FILENO; number++) {
        char path[PATH_MAX];
        struct stat link;
        snprintf(path, sizeof path, "/proc/%d/fd/%d", job->pid, number);
        job_await(job, lstat(path, &link) != 0);
    }
}

/* Forks, and in a child of a threaded process LeakSanitizer reports false leaks. */
static void close_all_then(const char *reopen)
{
    const char *old;
    job_files(job, "*.sock", &old);
    run("repeat 1 close-descriptors 3 + repeat %d %s", MORE_THAN_THE_AGENT_HAD, reopen);
    run("fork untouched");
    await_new_socket(old);
}

Test(descriptors, after_closefrom_the_agent_spares_what_has_its_numbers_and_works_on)
{
    skip_if_sanitized();
    struct job *owner = job_start();
    char log[PATH_MAX];
    char file[PATH_MAX];
    snprintf(log, sizeof log, "WARPSPY_LOG=%s", job_path(owner, "job.log"));
    snprintf(file, sizeof file, "open %s", job_path(owner, "checkpoint"));
    const char *const kinds[] = {file, "open-eventfd", "open-sockets"};
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        begin(SIGNAL, log);
        call("subscribe", "{}");
        close_all_then(kinds[index]);
        make_it_log();
        const char *report;
        job_files(job, REPORTS, &report);
        assert_contains(job_log(owner), report);
        stop_at("quick", "quick");
        call("continue", "{}");
        run("untouched");
        cr_assert_str_empty(job_log(job));
        end();
        cr_assert_eq(job_files(job, "*.sock", NULL), 0);
    }
}

Test(descriptors, a_stop_ends_when_the_job_closes_its_owners_connection)
{
    skip_if_sanitized();
    begin();
    stop_at("quick", "quick");
    close_all_then("open-sockets");
    await_detached();
    run("untouched");
    end();
}

Test(descriptors, a_socket_that_is_removed_is_made_again)
{
    begin();
    struct peer *earlier = peer;
    const char *old;
    job_files(job, "*.sock", &old);
    cr_assert_eq(unlink(old), 0);
    await_new_socket(old);
    peer_status(peer);
    peer_status(earlier);
    end();
    cr_assert_eq(job_files(job, "*.sock", NULL), 0);
}

Test(descriptors, and_so_is_its_directory)
{
    struct job *owner = job_start();
    char variable[PATH_MAX];
    snprintf(variable, sizeof variable, "WARPSPY_DIR=%s", job_path(owner, "sockets"));
    job = job_start(variable);
    run("start");
    cr_assert_eq(rename(job_path(owner, "sockets"), job_path(owner, "gone")), 0);
    job_await(job, job_files(owner, "sockets/*.sock", NULL) == 1);
    struct cli_result status = job_run(job, WORDS("env", variable, CLI_PATH, "status", "--json"));
    cr_assert_eq(number_at(status.json, "pid"), job->pid);
    end();
}
