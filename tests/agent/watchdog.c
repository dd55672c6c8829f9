/* The watchdog, the signal, and the reports that they save. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/agent/fixture.h"

#define WATCHDOG "WARPSPY_WATCHDOG=100ms"
#define await_reports(count) peer_await(peer, "watchdog.reports", #count)

/* That nothing happens can only be shown by waiting. A slow machine makes this weaker, not flaky.
 */
static void check_reports_stay(size_t count)
{
    clock_sleep(500 * MILLISECOND);
    cr_assert_eq(job_files(job, REPORTS, NULL), count, "%s", job_log(job));
}

Test(watchdog, reports_once_for_each_stall_and_the_job_carries_on)
{
    begin(WATCHDOG, "RANK=5");
    call("subscribe", "{}");
    run("launch quick");
    run(HANG);
    json_object *event = peer_event(peer, "report");
    assert_at(event, "trigger", "watchdog");
    const struct snapshot *report = await_report();
    cr_assert_eq(report->samples.items[0].warps.count, HUNG_WARPS);

    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "*/warpspy-%s-%d-rank5-????????T??????Z-1.warpspy",
             report->host, job->pid);
    const char *path = text_at(event, "path");
    cr_assert_eq(fnmatch(pattern, path, 0), 0, "%s", path);
    struct stat file;
    cr_assert(stat(path, &file) == 0 && (file.st_mode & ACCESSPERMS) == (S_IRUSR | S_IWUSR));
    job_await_log(job, path);
    job_await_log(job, "spin");
    peer_await(peer, "watchdog.last_report", path);
    await_detached();
    check_reports_stay(1);

    run("release");
    run("sync");
    run(HANG);
    await_reports(2);
    end();
}

Test(watchdog, logs_the_verdict)
{
    begin(WATCHDOG);
    run("hang wait-value stream=1");
    await_report();
    const char *path;
    job_files(job, REPORTS, &path);
    json_object *report = job_cli(job, "show", "--json", path).json;
    assert_at(report, "findings.0.kind", "stream-wait");
    job_await_log(job, text_at(report, "findings.0.address"));
    end();
}

#define WITH_NVML \
    "LD_LIBRARY_PATH=" STANDIN_FOLDER ":" STANDIN_FOLDER "/debugger:" STANDIN_FOLDER "/nvml"

Test(watchdog, reads_the_health_with_no_nvml_in_the_job)
{
    begin_hung(WATCHDOG, WITH_NVML, "MOCK_NVML=ill", "STANDIN_PCI_DEVICE=0");
    const struct snapshot_device *device = await_report()->devices.items;
    cr_assert_eq(device->health.uncorrected_errors, 2);
    cr_assert_gt(device->sm_count, 0);
    cr_assert_null(strstr(process_file("maps"), "libnvidia-ml"));
    end();
}

Test(watchdog, reports_when_nvml_hangs)
{
    begin_hung(WATCHDOG, WITH_NVML, "MOCK_NVML=hang");
    cr_assert_not(await_report()->devices.items->health.available);
    job_await_log(job, "NVML did not answer in time");
    end();
}

Test(watchdog, sees_a_stall_behind_thousands_of_calls)
{
    begin_hung(WATCHDOG);
    run("thread repeat 5000 launch quick");
    /* One that is made while that thread is still free has the host's side, and another follows. */
    if (await_report()->look == SNAPSHOT_LOOK_REFUSED)
        await_reports(2);
    job_await_log(job, "runs spin<<<");
    end();
}

Test(watchdog, sees_a_stall_on_a_per_thread_stream_and_without_pacing)
{
    job = job_start(WATCHDOG, "WARPSPY_PACING=off");
    run("route resolver per-thread");
    run("start");
    run(HANG);
    cr_assert_eq(await_report()->samples.items[0].warps.count, HUNG_WARPS);
    end();
}

Test(watchdog, sees_one_stuck_stream_among_busy_ones)
{
    begin(WATCHDOG);
    run(SPIN " stream=1");
    job_await(job, (run("launch quick stream=2"), job_files(job, REPORTS, NULL) > 0));
    end();
}

Test(watchdog, sees_a_stall_among_short_steps)
{
    begin(WATCHDOG);
    run("repeat 20 launch quick + launch quick + launch quick + sync");
    run(HANG " + launch quick + launch quick");
    cr_assert_eq(await_report()->samples.items[0].warps.count, HUNG_WARPS);
    end();
}

Test(watchdog, reports_the_hosts_side_and_then_the_rest_once_it_may)
{
    begin(WATCHDOG);
    run(SPIN);
    cr_assert_eq(await_report()->look, SNAPSHOT_LOOK_REFUSED);
    check_reports_stay(1);
    run("hang");
    await_reports(2);
    cr_assert_eq(run("count cudbgApiAttach"), 1);
    run("release");
    job_await_log(job, "the work has moved on");
    end();
}

Test(watchdog, learns_that_long_kernels_are_usual_and_still_sees_a_hang)
{
    begin("WARPSPY_WATCHDOG=50ms");
    run("thread repeat 25 launch spin ms=200 + sync");
    run("join");
    cr_assert_leq(run("count cudbgApiAttach"), 8);
    size_t before = job_files(job, REPORTS, NULL);
    run(HANG);
    job_await(job, job_files(job, REPORTS, NULL) > before);
    end();
}

Test(watchdog, a_reset_that_fails_does_not_blind_it)
{
    begin(WATCHDOG);
    run(SPIN " stream=1");
    run("fail cuDevicePrimaryCtxReset");
    cr_assert_neq(job_try(job, "close reset"), 0);
    cr_assert_str_eq(await_report()->launches.items[0].kernel, "spin");
    cr_assert_not(await_report()->launches.items[0].finished);
}

Test(watchdog, an_idle_gpu_never_trips_it)
{
    begin(WATCHDOG);
    run("repeat 10 launch quick + copy stream=1");
    check_reports_stay(0);
    cr_assert_eq(run("count cudbgApiAttach"), 0);
    end();
}

Test(watchdog, a_busy_job_never_trips_it)
{
    begin("WARPSPY_WATCHDOG=1s");
    run("repeat 300 launch spin ms=10");
    run("sync");
    cr_assert_eq(run("count cudbgApiAttach"), 0, "%s", job_log(job));
    end();
}

Test(watchdog, a_stop_is_not_a_stall)
{
    begin(WATCHDOG);
    stop_at("quick", "quick");
    check_reports_stay(0);
}

Test(watchdog, ignores_persistent_kernels_by_name)
{
    begin(WATCHDOG, "WARPSPY_WATCHDOG_IGNORE=other, sca*;spin");
    run(SPIN " stream=1");
    run("launch _Z5scaleIfEvPT_ hold stream=2");
    check_reports_stay(0);
    run("launch meet hold stream=3");
    await_report();
    end();
}

Test(watchdog, spares_a_capture)
{
    begin("WARPSPY_WATCHDOG=20ms");
    run("launch quick stream=1");
    run(SPIN " stream=2");
    run("repeat 64 launch quick stream=2");
    run("capture stream=1");
    run("launch quick stream=1");
    await_report();
    run("launch quick stream=1");
    cr_assert_eq(run("instantiate stream=1"), 2);
    end();
}

/* Anything between two such launches keeps them from overlapping. */
Test(watchdog, sees_a_chain_of_programmatic_launches_move_by_very_few_markers)
{
    begin("WARPSPY_WATCHDOG=2s");
    run("repeat 250 launch spin ms=1 programmatic stream=1");
    cr_assert_eq(run("count separated"), 0);
    run("repeat 3000 launch spin ms=1 programmatic stream=1");
    run("sync");
    cr_assert_leq(run("count separated"), 3250 / 256);
    cr_assert_eq(job_files(job, REPORTS, NULL), 0, "%s", job_log(job));
    end();
}

Test(reports, a_command_runs_afterwards_without_the_agent)
{
    begin_hung(WATCHDOG,
               "WARPSPY_ON_REPORT=test \"$1\" = \"$WARPSPY_REPORT\" && cp \"$1\" \"$1.copy\"");
    job_await(job, job_files(job, "*.copy", NULL) == 1);
    job_await(job, !*job_run(job, WORDS("sh", "-c", "cat /proc/$0/task/*/children",
                                        text_at(peer_status(peer), "pid")))
                         .output);
    end();
}

Test(reports, a_running_command_is_no_second_job_and_does_not_hold_up_a_stop)
{
    begin_hung(WATCHDOG, "WARPSPY_ON_REPORT=touch \"$1.begun\"; while test -e \"$1.begun\"; do "
                         "sleep 0.05; done");
    const char *begun;
    job_await(job, job_files(job, "*.begun", &begun) == 1);
    const char *child =
        job_run(job, WORDS("sh", "-c", "printf '\"pid\":%s,' $(cat /proc/$0/task/*/children)",
                           text_at(peer_status(peer), "pid")))
            .output;
    cr_assert_null(strstr(job_cli(job, "ps", "--json").output, child), "%s", child);
    kill(job->pid, SIGSTOP);
    job_await(job, waitpid(job->pid, NULL, WUNTRACED | WNOHANG) == job->pid);
    kill(job->pid, SIGCONT);
    cr_assert_eq(unlink(begun), 0);
    end();
}

Test(reports, none_replaces_a_namesakes)
{
    begin_hung("WARPSPY_SIGNAL=USR2");
    const char *plant =
        "cd \"$0\" && name=$(basename *.record .record) && now=$(date +%s) &&"
        " for second in $(seq 0 99); do"
        " echo mine > ${name%-*}-$(date -ud @$((now + second)) +%Y%m%dT%H%M%SZ)-1.warpspy; done";
    cr_assert_eq(job_run(job, WORDS("sh", "-c", plant, job->directory)).status, 0);
    ask_for_report();
    job_await_log(job, "signal: saved");
    cr_assert_eq(job_files(job, REPORTS, NULL), 101);
    end();
}

Test(reports, old_ones_go_first_and_other_files_stay)
{
    struct job *owner = job_start();
    const char *plant = "cd \"$0\" && truncate -s 1M warpspy-h-1-20200101T000000Z-1.warpspy"
                        " warpspy-h-1-20200101T000000Z-2.warpspy-draft mine.warpspy"
                        " warpspy-mine-20200101T000000Z-1-kept.warpspy warpspy-mineZ-1.warpspy "
                        "warpspy-mine-nodeZ.stall"
                        " && touch -d 2020-01-01 warpspy-* mine.warpspy";
    cr_assert_eq(job_run(owner, WORDS("sh", "-c", plant, owner->directory)).status, 0);
    char variable[PATH_MAX];
    snprintf(variable, sizeof variable, "WARPSPY_REPORT_DIR=%s", owner->directory);
    begin_hung(WATCHDOG, variable, "WARPSPY_REPORT_LIMIT=1");
    await_reports(1);
    job_await(job, job_files(owner, "warpspy-h-1-*", NULL) == 0);
    cr_assert_eq(job_files(owner, "*-????????T??????Z-1.warpspy", NULL), 1);
    cr_assert_eq(job_files(owner, "*mine*", NULL), 4);
    end();
}

/* A file size limit stands for the full disk. Writing past it would raise SIGXFSZ besides. */
Test(reports, a_full_disk_leaves_no_partial_file_and_no_harm)
{
    begin(WATCHDOG);
    limit_job(RLIMIT_FSIZE, 4096);
    run(HANG);
    job_await_log(job, "cannot save");
    await_detached();
    cr_assert_eq(job_files(job, "*.warpspy", NULL) + job_files(job, ".*warpspy*", NULL), 0);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}

Test(reports, without_the_debugger_they_have_the_host_side)
{
    begin_hung(WATCHDOG, "STANDIN_FAIL=initialize");
    const struct snapshot *report = await_report();
    cr_assert_not_null(report->unavailable);
    cr_assert_str_eq(report->launches.items[0].kernel, "spin");
    end();
}

Test(reports, on_a_signal)
{
    const struct {
        const char *variable;
        int number;
    } signals[] = {{"WARPSPY_SIGNAL=usr2", SIGUSR2}, {"WARPSPY_SIGNAL=SIGRTMIN+3", SIGRTMIN + 3}};
    for (size_t index = 0; index < COUNT_OF(signals); index++) {
        begin_hung(signals[index].variable);
        job_send(job, "sync");
        kill(job->pid, signals[index].number);
        cr_assert_str_eq(await_report()->trigger, "signal");
    }
}

Test(reports, the_programs_own_handler_is_kept)
{
    job = job_start("WARPSPY_SIGNAL=USR1");
    run("handle %d", SIGUSR1);
    run("start");
    kill(job->pid, SIGUSR1);
    job_await(job, run("handle %d", SIGUSR1) == 1);
    assert_contains(job_log(job), "WARPSPY_SIGNAL");
    check_reports_stay(0);
}
