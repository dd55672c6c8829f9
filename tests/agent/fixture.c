#include "tests/agent/fixture.h"

#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>

#include "snapshot/file.h"

struct job *job;
struct peer *peer;

void begin_with(const char *const *variables)
{
    job = job_start_program(WORDS(TARGET_PATH), variables);
    run("start");
    peer = peer_connect(job);
    /* A fault stops the job only once the agent has accepted a client. */
    peer_status(peer);
}

const struct snapshot *dump(void)
{
    const struct snapshot *snapshot = peer_dump(peer, "{'interval': 0.001, 'warps': true}");
    cr_assert_null(snapshot->unavailable, "%s\n%s", snapshot->unavailable, job_log(job));
    cr_assert_gt(snapshot->samples.count, 0);
    return snapshot;
}

size_t dumped_warps(void)
{
    return dump()->samples.items[0].warps.count;
}

json_object *stop_at(const char *location, const char *launch)
{
    call("break", "{'location': '%s', 'temporary': true}", location);
    run("launch %s", launch);
    json_object *stop = call("wait", "{}");
    assert_at(stop, "reason", "breakpoint");
    return stop;
}

void await_detached(void)
{
    await_state("standby");
    cr_assert_eq(run("count attached"), 0);
    cr_assert_eq(run("count suspended"), 0);
    cr_assert_eq(run("count breakpoints"), 0);
}

void assert_held_back(const char *command, int64_t request)
{
    int64_t began = clock_now();
    run("%s", command);
    cr_assert_gt(clock_now() - began, SECOND, "`%s` did not wait for the debugger", command);
    run("stall");
    peer_reply(peer, request);
}

void end(void)
{
    run("release");
    run("join");
    run("sync");
    int status = job_finish(job);
    cr_assert_eq(status, 0, "exit status %d\n%s", status, job_log(job));
}

const struct snapshot *await_report(void)
{
    static struct snapshot snapshot;
    snapshot_deinit(&snapshot);
    const char *path;
    job_await(job, job_files(job, REPORTS, &path) > 0);
    struct error error;
    cr_assert(snapshot_load(path, &snapshot, &error), "%s", error.message);
    return &snapshot;
}

const char *process_file(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", job->pid, name);
    return job_run(job, WORDS("cat", path)).output;
}

size_t process_entries(const char *folder)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "/proc/%d/%s/*", job->pid, folder);
    glob_t found;
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

void limit_job(unsigned resource, uint64_t value)
{
    struct rlimit limit;
    cr_assert_eq(prlimit(job->pid, resource, NULL, &limit), 0);
    limit.rlim_cur = MINIMUM(value, limit.rlim_max);
    cr_assert_eq(prlimit(job->pid, resource, &limit, NULL), 0);
}
