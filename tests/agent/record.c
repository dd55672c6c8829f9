/* What a process leaves behind, and what `show`, `ps` and `dump` make of it. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/scope.h"
#include "snapshot/record.h"
#include "tests/agent/fixture.h"
#include "tests/support/sandbox.h"

#define RECORDS "*.record"
#define STALLS "*.stall"
#define LAST "launch spin grid=7 hold"

static const char *setting(const char *name, const char *value)
{
    json_object *holder = job_keep(json_object_new_object());
    json_set_format(holder, "text", "%s=%s", name, value);
    return text_at(holder, "text");
}

static void kill_job(void)
{
    kill(job->pid, SIGKILL);
    cr_assert_eq(job_finish(job), 128 + SIGKILL);
}

static json_object *show(const char *path)
{
    struct cli_result result = job_cli(job, "show", "--json", path);
    cr_assert_eq(result.status, 0, "%s", result.errors);
    return result.json;
}

static const char *only(struct job *place, const char *pattern)
{
    const char *path = NULL;
    cr_assert_eq(job_files(place, pattern, &path), 1);
    return path;
}

static void assert_last_launch(json_object *report)
{
    json_object *launches = json_get(report, "launches");
    assert_at(json_at(launches, json_length(launches) - 1), "grid.0", "7");
}

static void await_stall(struct job *place)
{
    job_await(job, job_files(place, STALLS, NULL) == 1);
}

Test(record, keeps_the_last_launch_and_the_manner_of_death)
{
    const char *const ends[][4] = {
        {NULL, "killed", "null", "ended (killed or crashed), last alive at "},
        {"exit 0 abort", "abort", "null", "ended (aborted)"},
        {"exit 3", "exit", "3", "ended (exit status 3)"},
        {"exit 260 now", "exit", "4", "ended (exit status 4)"},
    };
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        begin("RANK=2", "WORLD_SIZE=4");
        pid_t pid = job->pid;
        limit_job(RLIMIT_CORE, 0);
        run("repeat 5000 launch spin");
        run(LAST);
        if (ends[i][0])
            job_send(job, "%s", ends[i][0]);
        else
            kill(pid, SIGKILL);
        cr_assert_neq(job_finish(job), 0);
        json_object *report = show(job->directory);
        assert_last_launch(report);
        cr_assert_eq(number_at(report, "pid"), pid);
        assert_at(report, "rank", "2");
        assert_at(report, "ended.how", ends[i][1]);
        assert_at(report, "ended.exit_status", ends[i][2]);
        assert_at(report, "findings.0.kind", "ended");
        const char *text = job_cli(job, "show", only(job, RECORDS)).output;
        assert_contains(text, ends[i][3]);
        cr_assert_null(strstr(text, "running"), "%s", text);
        struct stat about;
        cr_assert(stat(only(job, RECORDS), &about) == 0 && (about.st_mode & ALLPERMS) == 0600);
    }
}

Test(record, names_a_sticky_error)
{
    begin();
    run("launch spin fault=load");
    cr_assert_neq(job_try(job, "sync"), 0);
    kill_job();
    assert_at(show(job->directory), "ended.sticky_error", "CUDA_ERROR_ILLEGAL_ADDRESS");
}

Test(record, a_clean_end_leaves_nothing)
{
    const char *const ends[] = {"exit 0", "exit 0 now", "exit 256", "exec true", "exec /bin/true"};
    struct job *reports = sandbox_create();
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        begin(setting("WARPSPY_REPORT_DIR", reports->directory));
        only(reports, RECORDS);
        if (i == 0)
            await_stall(reports);
        job_send(job, "%s", ends[i]);
        cr_assert_eq(job_finish(job), 0);
        cr_assert_eq(job_files(job, "warpspy*", NULL) + job_files(reports, "*warpspy*", NULL), 0,
                     "%s", ends[i]);
    }
    begin();
    job_send(job, "exec no-such-program");
    cr_assert_eq(job_finish(job), 1);
    assert_at(show(job->directory), "ended.exit_status", "1");
}

Test(record, a_live_process_is_no_death)
{
    begin();
    run("fork");
    if (!IS_SANITIZED) /* ThreadSanitizer calls it a race */
        run("close-descriptors 3");
    run(LAST);
    cr_assert_eq(json_length(json_get(job_cli(job, "ps", "--json").json, "ended")), 0);
    assert_contains(job_cli(job, "show", job->directory).errors, "still alive");
    json_object *report = show(only(job, RECORDS));
    assert_at(report, "ended", "null");
    assert_last_launch(report);
    end();
}

Test(record, a_child_neither_writes_it_nor_keeps_it_alive)
{
    begin();
    run(LAST);
    job_send(job, "fork sleep ms=60000");
    char name[64];
    snprintf(name, sizeof name, "task/%d/children", job->pid);
    job_await(job, *process_file(name));
    pid_t child = (pid_t)strtol(process_file(name), NULL, 10);
    kill(job->pid, SIGKILL);
    job_await(job, job_cli(job, "show", job->directory).status == 0);
    snprintf(name, sizeof name, "/proc/%d/maps", child);
    const char *maps = job_run(job, WORDS("cat", name)).output;
    assert_contains(maps, "libwarpspy.so");
    cr_assert_null(strstr(maps, ".record"));
    cr_assert_eq(kill(child, SIGKILL), 0);
    assert_last_launch(show(job->directory));
    job_finish(job);
}

Test(record, ps_and_dump_point_to_a_death_in_the_report_directory)
{
    struct job *reports = sandbox_create();
    begin(setting("WARPSPY_REPORT_DIR", reports->directory));
    pid_t pid = job->pid;
    kill_job();
    json_object *deaths = json_get(job_cli(job, "ps", "--json").json, "ended");
    cr_assert_eq(json_length(deaths), 1);
    cr_assert_eq(number_at(deaths, "0.pid"), pid);
    assert_at(deaths, "0.record", only(reports, RECORDS));
    assert_contains(job_cli(job, "ps").output, reports->directory);
    const char *const scopes[] = {"--quick", "--all"};
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        struct cli_result result = job_cli(job, "dump", scopes[i]);
        cr_assert_eq(result.status, 3);
        assert_contains(result.errors, reports->directory);
    }
    cr_assert_null(strstr(job_cli(job, "dump", "-p", "1").errors, "warpspy show"));
    cr_assert_eq(number_at(show(reports->directory), "pid"), pid);
    cr_assert_eq(number_at(show(job->directory), "pid"), pid);
}

Test(record, a_stall_is_saved_with_no_attach_and_no_word)
{
    begin_hung();
    await_stall(job);
    cr_assert_eq(run("count attaches"), 0);
    cr_assert_eq(job_files(job, REPORTS, NULL), 0);
    cr_assert_str_empty(job_log(job));
    kill_job();
    json_object *report = show(job->directory);
    assert_at(report, "calls.0.call", "cuCtxSynchronize");
    assert_at(report, "streams.0.confirmed_busy", "true");
    cr_assert_geq(json_length(json_get(report, "threads")), 2);
    cr_assert_null(strstr(job_cli(job, "show", job->directory).output, "--force"));

    /* As on another machine, which sees only the shared directory. */
    unlink(only(job, RECORDS));
    report = show(job->directory);
    assert_at(report, "ended", "null");
    assert_at(report, "trigger", "stall");
    assert_contains(text_at(report, "notes"), "is not known");
}

Test(record, a_stall_counts_from_the_moment_that_its_file_is_there)
{
    begin_hung();
    SCOPED(buffer_deinit) struct buffer before = {0};
    const char *path = only(job, RECORDS);
    cr_assert(file_read(path, SIZE_MAX, &before, NULL));
    await_stall(job);
    kill_job();
    cr_assert(file_save(path, before.data, before.size, NULL));
    cr_assert_geq(json_length(json_get(show(job->directory), "threads")), 2);
}

Test(record, stacks_go_once_work_goes_on)
{
    begin();
    await_stall(job);
    SCOPED(buffer_deinit) struct buffer stall = {0};
    const char *path = only(job, STALLS);
    cr_assert(file_read(path, SIZE_MAX, &stall, NULL));
    job_await(job, (run("launch spin"), job_files(job, STALLS, NULL) == 0));
    kill_job();
    /* As if it had been killed before the agent noticed. */
    cr_assert(file_save(path, stall.data, stall.size, NULL));
    cr_assert_eq(json_length(json_get(show(job->directory), "threads")), 0);
}

Test(record, one_blocked_thread_is_a_stall_while_others_work)
{
    begin();
    run("launch spin hold stream=1");
    run("thread sync stream=1");
    job_await(job, (run("launch spin stream=2"), job_files(job, STALLS, NULL) == 1));
    run("launch spin stream=2");
    kill_job();
    json_object *report = show(job->directory);
    cr_assert_eq(json_length(json_get(report, "threads")), 1);
    cr_assert_eq(number_at(report, "threads.0.id"), number_at(report, "calls.0.thread"));
}

Test(record, the_watchdogs_warps_outlive_the_process)
{
    begin_hung("WARPSPY_WATCHDOG=100ms");
    cr_assert_gt(await_report()->samples.count, 0);
    kill_job();
    json_object *report = show(job->directory);
    assert_at(report, "ended.how", "killed");
    cr_assert_eq(number_at(report, "kernels.0.warps"), HUNG_WARPS);
}

Test(record, a_rank_that_outlives_another_is_part_of_its_job)
{
    begin("RANK=1", "WORLD_SIZE=2");
    struct job *living = job;
    const char *directory = setting("WARPSPY_DIR", living->directory);
    struct job *bystander = job_start(directory);
    job_do(bystander, "start");
    job = job_start(directory, "RANK=0", "WORLD_SIZE=2");
    run("start");
    kill_job();
    json_object *ranks = json_get(show(living->directory), "ranks");
    cr_assert_eq(json_length(ranks), 2);
    cr_assert_eq(number_at(ranks, "1.pid"), living->pid);
    cr_assert(job_finish(living) == 0 && job_finish(bystander) == 0);
}

static void outgrow_the_file(void)
{
    run("repeat 8 thread launch spin stream=1 + sleep ms=50");
    run("join");
    run("repeat 5000 launch spin");
    run(LAST);
    assert_last_launch(job_cli(job, "dump", "--json").json);
    kill_job();
}

Test(record, a_size_limit_harms_nothing)
{
    job = job_start();
    run("count queued");
    limit_job(RLIMIT_FSIZE, 100 << 10);
    run("start");
    outgrow_the_file();
    assert_contains(text_at(show(job->directory), "notes"), "could not grow");
}

Test(record, a_full_disk_harms_nothing)
{
    struct job *reports = sandbox_create();
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", reports->directory, "tmpfs", 0, "size=128k") != 0)
        cr_skip_test("needs the right to mount");
    begin(setting("WARPSPY_REPORT_DIR", reports->directory));
    outgrow_the_file();
    assert_contains(text_at(show(reports->directory), "notes"), "could not grow");

    /* With no room at all, the socket's directory serves. */
    SCOPED_CLOSE int filler = open(job_path(reports, "filler"), O_WRONLY | O_CREAT, S_IRWXU);
    unlink(only(reports, RECORDS));
    cr_assert_eq(fallocate(filler, 0, 0, 128 << 10), 0);
    begin(setting("WARPSPY_REPORT_DIR", reports->directory));
    outgrow_the_file();
    assert_last_launch(show(job->directory));
    umount2(reports->directory, MNT_DETACH);
}

/* A mapped file there raises SIGBUS once the disk is full. */
Test(record, an_overlay_on_btrfs_gets_none)
{
    const char *script = "cd \"$0\" && truncate -s 120M image && mkfs.btrfs -q image && "
                         "mkdir disk low top && mount -o loop image disk && mkdir disk/a disk/b && "
                         "mount -t overlay -o lowerdir=low,upperdir=disk/a,workdir=disk/b none top";
    struct job *place = sandbox_create();
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        job_run(place, WORDS("sh", "-c", script, place->directory)).status != 0)
        cr_skip_test("needs mkfs.btrfs and the right to mount");
    begin(setting("WARPSPY_REPORT_DIR", job_path(place, "top")));
    run(LAST);
    kill_job();
    size_t mapped = job_files(place, "top/" RECORDS, NULL);
    umount2(job_path(place, "top"), MNT_DETACH);
    umount2(job_path(place, "disk"), MNT_DETACH);
    cr_assert_eq(mapped, 0);
    assert_last_launch(show(job->directory));
}

Test(record, the_next_agent_removes_the_oldest_of_the_dead)
{
    begin();
    struct job *living = job;
    const char *directory = setting("WARPSPY_DIR", living->directory);
    const char *report = job_path(living, "warpspy-host-1-20200101T000000Z-1.warpspy");
    cr_assert(file_save(report, "", 0, NULL));
    pid_t last = 0;
    for (int i = 0; i < 4; i++) {
        job = job_start(directory, "WARPSPY_REPORT_LIMIT=1"); /* room for two of these */
        run("start");
        run(LAST);
        last = job->pid;
        kill_job();
    }
    json_object *deaths = json_get(job_cli(living, "ps", "--json").json, "ended");
    cr_assert_eq(json_length(deaths), 3);
    cr_assert_eq(number_at(deaths, "0.pid"), last);
    job = job_start(directory, "WARPSPY_REPORT_LIMIT=0");
    run("start");
    cr_assert_eq(job_finish(job), 0);
    only(living, RECORDS);
    only(living, REPORTS);
    cr_assert_eq(job_finish(living), 0);
}

static struct cli_result show_bytes(const void *bytes, size_t size)
{
    cr_assert(file_save(job_path(job, "warpspy-copy.record"), bytes, size, NULL));
    return job_cli(job, "show", job_path(job, "warpspy-copy.record"));
}

Test(record, damage_is_refused_or_survived)
{
    begin();
    run(LAST);
    kill_job();
    SCOPED(buffer_deinit) struct buffer file = {0};
    cr_assert(file_read(only(job, RECORDS), RECORD_LIMIT, &file, NULL));
    assert_contains(show_bytes(file.data, 0).errors, "not a record");
    const size_t cuts[] = {sizeof RECORD_MAGIC, sizeof(struct record), file.size - 1};
    for (size_t i = 0; i < COUNT_OF(cuts); i++)
        assert_contains(show_bytes(file.data, cuts[i]).errors, "truncated");
    file.data[offsetof(struct record_header, layout)] ^= 1;
    assert_contains(show_bytes(file.data, file.size).errors, "another build");
    file.data[offsetof(struct record_header, layout)] ^= 1;

    cr_assert(file_save(job_path(job, "warpspy-copy.stall"), "nonsense", 8, NULL));
    assert_contains(show_bytes(file.data, file.size).output, "There are no stacks: ");
    for (size_t at = offsetof(struct record_header, stored); at < sizeof(struct record); at += 4) {
        file.data[at + 3] ^= 0x7f;
        struct cli_result result = show_bytes(file.data, file.size);
        cr_assert(result.status == 0 || strstr(result.errors, "the record is "), "%s",
                  result.errors);
        file.data[at + 3] ^= 0x7f;
    }
}
