/* Where the debugger API cannot be used, the program runs as before and the agent says why. */
#include <sys/resource.h>

#include "tests/agent/fixture.h"

static void check_host_side_only(const char *reason)
{
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert_not_null(snapshot->unavailable);
    assert_contains(snapshot->unavailable, reason);
    cr_assert_eq(snapshot->launches.count, 1);
    cr_assert_str_eq(snapshot->launches.items[0].kernel, "spin");
    assert_contains(text_at(peer_refusal(peer, "pause", "{}"), "message"), reason);
    cr_assert_eq(run("count cudbgApiAttach"), 0);
}

static void check_unavailable(const char *variable, const char *reason)
{
    begin_hung(variable);
    check_host_side_only(reason);
    assert_at(peer_status(peer), "debugger.available", "false");
    assert_contains(text_at(peer_status(peer), "debugger.reason"), reason);
    cr_assert_eq(refusal_code("break", "{'location': 'spin'}"), ERROR_UNAVAILABLE);
    end();
}

Test(unavailable, the_debuggers_library_is_missing)
{
    check_unavailable("LD_LIBRARY_PATH=" STANDIN_FOLDER, "libcudadebugger.so.1");
}

Test(unavailable, the_version_is_too_old)
{
    check_unavailable("STANDIN_API_VERSION=11.4.129", "11.4");
}

Test(unavailable, another_debugger_is_present)
{
    check_unavailable("STANDIN_OTHER_DEBUGGER=1", "debugger");
}

Test(unavailable, initialization_fails)
{
    check_unavailable("STANDIN_FAIL=initialize", "initialize");
}

Test(unavailable, under_mps)
{
    check_unavailable("STANDIN_MPS=1", "MPS");
}

Test(unavailable, descriptors_run_low)
{
    begin_hung();
    limit_job(RLIMIT_NOFILE, process_entries("fd") + 20);
    check_host_side_only("descriptors");
    limit_job(RLIMIT_NOFILE, 1024);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}

/* The driver leaks descriptors with each attach, and the stand-in aborts when there are none. */
Test(unavailable, repeated_attaches_never_exhaust_descriptors)
{
    begin_hung();
    const size_t limit = process_entries("fd") + 180;
    limit_job(RLIMIT_NOFILE, limit);
    size_t attaches = 0;
    while (!peer_dump(peer, "{'samples': 1}")->unavailable && attaches++ < limit)
        await_detached();
    cr_assert(attaches > 0 && attaches < limit, "%zu attaches", attaches);
    cr_assert_lt(process_entries("fd") + 64, limit);
    end();
}

Test(unavailable, attaches_are_limited_but_for_a_contexts_end)
{
    begin_hung("WARPSPY_ATTACH_LIMIT=1");
    dump();
    await_detached();
    assert_contains(peer_dump(peer, "{}")->unavailable, "WARPSPY_ATTACH_LIMIT");
    run("release");
    run("close reset");
    cr_assert_eq(run("count cudbgApiAttach"), 2);
    cr_assert_eq(job_finish(job), 0);
}

Test(unavailable, the_agent_leaks_no_descriptor_of_its_own)
{
    const size_t leaked_by_driver = 4;
    begin_hung();
    dump();
    await_detached();
    size_t descriptors = process_entries("fd");
    size_t threads = process_entries("task");
    for (int round = 0; round < 10; round++) {
        dump();
        await_detached();
    }
    cr_assert_eq(process_entries("fd"), descriptors + 10 * leaked_by_driver);
    job_await(job, process_entries("task") == threads);
    end();
}

Test(unavailable, before_any_context)
{
    job = job_start();
    run("init");
    peer = peer_connect(job);
    const struct snapshot *snapshot = peer_dump(peer, "{}");
    cr_assert(snapshot->samples.count == 0 || snapshot->samples.items[0].warps.count == 0);
    run("start");
    run(HANG);
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}

Test(unavailable, without_libelf_a_dump_keeps_the_raw_state)
{
    /* The first file of that name on the search path is not a library. */
    struct job *owner = job_start();
    cr_assert_eq(symlink("/dev/null", job_path(owner, "libelf.so.1")), 0);
    struct buffer variable = {0};
    buffer_printf(&variable, "LD_LIBRARY_PATH=%s:%s:%s/debugger", owner->directory, STANDIN_FOLDER,
                  STANDIN_FOLDER);
    begin_hung(buffer_text(&variable));
    buffer_deinit(&variable);
    struct cli_result report = job_cli(job, "dump", "--json");
    assert_at(report.json, "groups.0.frames.0.function", "spin");
    assert_at(report.json, "groups.0.warps", "4");
    cr_assert_null(strstr(process_file("maps"), "libelf"));
    end();
}
