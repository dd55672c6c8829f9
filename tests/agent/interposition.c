/* Every way to the driver leads through the hooks, and nothing else changes. */
#include "tests/agent/fixture.h"

static void check_route(const char *target, const char *route)
{
    job = job_start_program(WORDS(target), WORDS());
    run("route %s", route);
    run("start");
    peer = peer_connect(job);
    run("launch quick grid=2,3,4 block=5,6,7 shared=48 stream=1");
    run("launch spin extended grid=8 block=9 shared=16");
    run("launch caller cooperative grid=10");
    run("capture stream=1");
    run("launch meet stream=1");
    run("instantiate stream=1");
    run("graph");
    run("sync");
    cr_assert_eq(run("count kernels"), 4);

    json_object *history = call("launches", "{}");
    assert_at(history, "total", "4");
    assert_contains(text_at(history, "launches.0.call"), "cuLaunchKernel");
    assert_at(history, "launches.0.kernel", "quick");
    assert_at(history, "launches.0.grid", "[2,3,4]");
    assert_at(history, "launches.0.block", "[5,6,7]");
    assert_at(history, "launches.0.shared_bytes", "48");
    cr_assert_eq((uint64_t)number_at(history, "launches.0.stream"), run("stream 1"));
    cr_assert_eq(number_at(history, "launches.0.thread"), job->pid);
    assert_contains(text_at(history, "launches.1.call"), "cuLaunchKernelEx");
    assert_at(history, "launches.1.kernel", "spin");
    assert_at(history, "launches.1.grid", "[8,1,1]");
    assert_at(history, "launches.1.stream", strstr(route, "per-thread") ? "0x2" : "0x1");
    assert_contains(text_at(history, "launches.2.call"), "cuLaunchCooperativeKernel");
    assert_contains(text_at(history, "launches.3.call"), "cuGraphLaunch");
    end();
}

Test(interposition, linked)
{
    check_route(LINKED_TARGET_PATH, "dlsym");
    check_route(LINKED_TARGET_PATH, "dlsym per-thread");
}

Test(interposition, through_dlsym)
{
    check_route(TARGET_PATH, "dlsym");
    check_route(TARGET_PATH, "dlsym per-thread");
}

Test(interposition, through_either_resolver)
{
    check_route(TARGET_PATH, "resolver");
    check_route(TARGET_PATH, "resolver per-thread");
    check_route(TARGET_PATH, "first-resolver");
    check_route(TARGET_PATH, "first-resolver per-thread");
}

Test(interposition, a_launch_through_another_tool_counts_once)
{
    job = job_start_program(WORDS(LINKED_TARGET_PATH),
                            WORDS("LD_PRELOAD=" AGENT_PATH " " STANDIN_FOLDER "/libinterposer.so"));
    run("route dlsym");
    run("start");
    peer = peer_connect(job);
    run("repeat 999 launch quick");
    run("sync");
    run(HANG);
    assert_at(peer_status(peer), "launches", "1000");
    cr_assert_eq(dumped_warps(), 2 * (size_t)HUNG_WARPS);
    end();
}

/* Resolved for the agent instead of the caller, the next dlsym would be libc's. */
Test(interposition, rtld_next_is_relative_to_the_caller)
{
    job = job_start();
    cr_assert_eq(run("next dlsym libwarpspy.so"), 1);
    cr_assert_eq(run("next getpid libc.so"), 1);
    cr_assert_eq(job_try(job, "next no_such_symbol libc.so"), STATUS_NOT_FOUND);
}

Test(interposition, errors_pass_through)
{
    begin();
    cr_assert_eq(job_try(job, "launch quick block=2048"), STATUS_INVALID_VALUE);
    run("fail cuLaunchKernel=801,cuEventRecord=802,cuCtxSynchronize=803");
    cr_assert_eq(job_try(job, "launch quick"), 801);
    cr_assert_eq(job_try(job, "record"), 802);
    cr_assert_eq(job_try(job, "sync"), 803);
    run("fail");
    end();
}

Test(interposition, so_does_one_amid_routine_launches)
{
    begin("STANDIN_FAIL=cuLaunchKernel@3010*1=801");
    cr_assert_eq(job_try(job, "repeat 4000 launch quick"), 801);
    run("launch quick");
    end();
}

Test(interposition, or_amid_routine_memsets)
{
    begin("STANDIN_FAIL=cuMemsetD8Async@3010*1=700");
    cr_assert_eq(job_try(job, "repeat 4000 enqueue cuMemsetD8Async"), 700);
    job_await_log(job, "cuMemsetD8Async failed with");
    assert_at(peer_status(peer), "launches", "0");
    end();
}

Test(interposition, a_failed_initialization_leaves_the_agent_inert)
{
    job = job_start("STANDIN_FAIL=cuInit=100");
    cr_assert_eq(job_try(job, "init"), 100);
    cr_assert_eq(job_files(job, "*.sock", NULL), 0);
    cr_assert_eq(job_finish(job), 0);
}

Test(interposition, host_functions_and_callbacks_run_once_each)
{
    begin();
    run("repeat 300 host + host callback stream=1");
    run("sync");
    cr_assert_eq(run("host-calls"), 600);
    end();
}

Test(interposition, kernels_of_libraries_are_named)
{
    begin();
    run("load library");
    run("launch _Z5scaleIfEvPT_");
    assert_at(call("launches", "{}"), "launches.0.kernel", "_Z5scaleIfEvPT_");
    end();
}

Test(interposition, exports_only_hooks)
{
    job = job_start();
    struct cli_result symbols =
        job_run(job, WORDS("nm", "-D", "--defined-only", "--format=just-symbols", AGENT_PATH));
    cr_assert_eq(symbols.status, 0);
    assert_contains(symbols.output, "cuLaunchKernel_ptsz");
    SCOPED(buffer_deinit) struct buffer others = {0};
    for (const char *line = symbols.output; *line; line = strchr(line, '\n') + 1) {
        if (strncmp(line, "cu", 2) != 0 || line[2] < 'A' || line[2] > 'Z')
            buffer_printf(&others, "%.*s ", (int)strcspn(line, "\n"), line);
    }
    cr_assert_str_eq(
        buffer_text(&others),
        "_Exit _exit abort dl_iterate_phdr dlopen dlsym dup2 dup3 execl execle execlp execv "
        "execve execvp execvpe exit fexecve freopen freopen64 quick_exit sigaction signal ");
}

Test(interposition, needs_libc_alone)
{
    skip_if_sanitized();
    job = job_start();
    struct cli_result dynamic = job_run(job, WORDS("readelf", "--dynamic", AGENT_PATH));
    assert_contains(dynamic.output, "[libc.so.6]");
    const char *const parts[] = {"[libc.so", "[ld-linux", "[libdl.so", "[libpthread.so"};
    for (const char *line = dynamic.output; (line = strstr(line, "(NEEDED)"));) {
        line = strchr(line, '[');
        bool of_libc = false;
        for (size_t index = 0; index < COUNT_OF(parts); index++)
            of_libc |= strncmp(line, parts[index], strlen(parts[index])) == 0;
        cr_expect(of_libc, "needs %.40s", line);
    }
}
