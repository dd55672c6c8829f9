/* `profile` and `core` against a real agent on the stand-in driver. */
#include <criterion/criterion.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/support/peer.h"

static struct job *start_spinning(const char *setting)
{
    struct job *job = job_start(setting);
    job_do(job, "start");
    job_do(job, "launch _Z5scaleIfEvPT_ grid=3");
    job_do(job, "hang launch spin grid=2 block=96 hold at=0x20");
    return job;
}

static void assert_carries_on(struct job *job)
{
    job_await_count(job, "attached", 0);
    job_do(job, "release");
    job_do(job, "sync");
    cr_assert_eq(job_finish(job), 0);
}

Test(profile, every_warp_of_every_sample_is_counted)
{
    struct job *job = start_spinning(NULL);
    struct cli_result result = job_cli(job, "profile", "-n", "11", "--interval", "1ms");
    cr_assert_str_eq(result.output, "spin;spin (+0x20) 66\n");
    assert_contains(result.errors, "11 samples");
    assert_contains(result.errors, "paused for");
    assert_at(peer_status(peer_connect(job)), "debugger.attaches", "1");
    assert_carries_on(job);
}

Test(profile, it_works_where_only_looking_is_allowed)
{
    struct job *job = start_spinning("WARPSPY_ALLOW=inspect");
    json_object *result = job_cli(job, "profile", "--samples=2", "--json").json;
    assert_at(result, "stacks.0.warps", "12");
    cr_assert_gt(json_seconds(result, "paused"), 0);
    assert_carries_on(job);
}

Test(profile, the_trace_alone_does_not_attach)
{
    struct job *job = start_spinning(NULL);
    json_object *trace = job_cli(job, "profile", "-n", "0", "--trace", "-").json;
    assert_at(trace, "traceEvents.1.name", "scale<float>");
    assert_at(trace, "traceEvents.1.args.grid", "[3,1,1]");
    assert_at(trace, "traceEvents.2.name", "spin");
    cr_assert_leq(number_at(trace, "traceEvents.1.ts"), number_at(trace, "traceEvents.2.ts"));
    assert_at(peer_status(peer_connect(job)), "debugger.attaches", "0");
    cr_assert_eq(job_cli(job, "profile", "--trace", "-").status, 2);
}

Test(core, the_file_is_written_and_the_job_carries_on)
{
    struct job *job = start_spinning(NULL);
    const char *path = job_path(job, "gpu.core");
    cr_assert_eq(job_cli(job, "core", path, "--skip", "global,texture").status, 2);
    struct cli_result result = job_cli(job, "core", path, "--skip", "Global, local", "--json");
    struct stat about;
    cr_assert_eq(stat(path, &about), 0, "%s", result.output);
    cr_assert_eq(number_at(result.json, "size"), about.st_size);
    assert_contains(result.errors, "writing");
    cr_assert_eq(job_cli(job, "core", job_path(job, "absent/gpu.core")).status, 1);
    assert_carries_on(job);
}
