/* Every driver call that the agent makes fails or stalls in turn, and the job still finishes. */
#include <stdio.h>

#include "tests/agent/fixture.h"

enum {
    SHARES = 4, /* tests among which the calls are dealt, so that they run side by side */
    NAME_SIZE = 64,
};

/* The program's side uses none of the calls that only the agent needs. */
static void work(void)
{
    run("repeat 600 launch quick");
    run("launch caller");
    run(HANG);
    run("thread sync stream=0");
}

/* Requests may fail, but each is answered. */
static void debug(const char *timeout)
{
    static const char *const requests[][2] = {
        {"dump", "'interval': 0.001"},
        {"pause", "'lease': false"},
        {"break", "'location': 'spin+0x20'"},
        {"step", "'by': 'instruction'"},
        {"backtrace", "'lease': false"},
        {"registers", "'lease': false"},
        {"memory", "'space': 'shared', 'address': 0, 'size': 4"},
        {"set_register", "'name': 'P0', 'value': 1"},
        {"delete", "'all': true"},
        {"continue", "'lease': false"},
    };
    for (size_t index = 0; index < COUNT_OF(requests); index++)
        peer_reply(peer, peer_send(peer, requests[index][0], "{%s, 'force': true, 'timeout': %s}",
                                   requests[index][1], timeout));
    peer_status(peer);
}

static json_object *traced_calls(const char *preload)
{
    job = job_start("STANDIN_TRACE=1", "WARPSPY_ALLOW=write", preload);
    run("start");
    work();
    job_await_count(job, "kernels", 601);
    if (!preload) {
        peer = peer_connect(job);
        debug("20");
    }
    end();
    json_object *names = job_keep(json_object_new_object());
    char name[NAME_SIZE];
    for (const char *line = job_log(job); (line = strstr(line, "standin-trace ")); line++)
        if (sscanf(line, "standin-trace %*s %63s", name) == 1)
            json_set_boolean(names, name, true);
    return names;
}

static void check_each_call(unsigned share, void (*check)(const char *name))
{
    json_object *programs = traced_calls("LD_PRELOAD=");
    json_object *all = traced_calls(NULL);
    cr_assert_gt(json_object_object_length(all), json_object_object_length(programs) + 25);
    json_object_object_foreach (all, name, value) {
        unsigned hash = 0;
        for (const char *letter = name; *letter; letter++)
            hash += (unsigned char)*letter;
        if (value && !json_get(programs, name) && hash % SHARES == share)
            check(name);
    }
}

static void finish(const char *name)
{
    peer_close(peer);
    run("release");
    job_await(job, run("count kernels") == 602);
    run("join");
    int status = job_finish(job);
    cr_expect_eq(status, 0, "%s: exit status %d\n%s", name, status, job_log(job));
}

static void check_failure(const char *name)
{
    fprintf(stderr, "%s fails\n", name);
    begin("WARPSPY_ALLOW=write");
    /* Nothing can save a job whose GPU never resumes or keeps a breakpoint, and each lost detach
     * takes seconds. */
    bool once = strcmp(name, "resumeDevice") == 0 || strcmp(name, "unsetBreakpoint") == 0 ||
                strcmp(name, "detachComplete") == 0;
    run("fail %s%s", name, once ? "*1" : "");
    work();
    debug("0.3");
    run("fail");
    finish(name);
}

static void check_stall(const char *name)
{
    fprintf(stderr, "%s stalls\n", name);
    begin("WARPSPY_ALLOW=write");
    work();
    job_await_count(job, "kernels", 601);
    run("stall %s", name);
    debug("0.03");
    run("stall");
    finish(name);
}

#define SHARE(number)                           \
    Test(injection, failures_##number)          \
    {                                           \
        check_each_call(number, check_failure); \
    }                                           \
    Test(injection, stalls_##number)            \
    {                                           \
        check_each_call(number, check_stall);   \
    }

SHARE(0)
SHARE(1)
SHARE(2)
SHARE(3)

Test(injection, an_attach_that_times_out_is_followed_to_its_end_and_undone)
{
    begin_hung();
    run("stall attachComplete");
    cr_assert_eq(refusal_code("pause", "{'force': true, 'timeout': 0.1}"), ERROR_TIMEOUT);
    cr_assert_not_null(peer_dump(peer, "{'timeout': 0.1}")->unavailable);
    assert_at(peer_status(peer), "state", "attaching");
    run("stall");
    await_detached();
    cr_assert_eq(dumped_warps(), HUNG_WARPS);
    end();
}
