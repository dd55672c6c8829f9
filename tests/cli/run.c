#include "tests/cli/mock.h"

static const char program[] = CLI_PATH;
static const char agent[] = AGENT_PATH;

Test(run, options_become_variables)
{
    struct job *box = sandbox_create();
    const char *variables =
        cli(0, "run", "--break", "a", "--break=f<1,2>", "--wait", "--no-pacing", "--watchdog",
            "1.5M", "--allow", "Write", "--log", "agent.log", "--on-report", "cp \"$1\" /x", "env")
            .output;
    static const char *const expected[] = {
        "WARPSPY_BREAK=a;f<1,2>\n",         "WARPSPY_WAIT=on\n",     "WARPSPY_PACING=off\n",
        "WARPSPY_WATCHDOG=1.5M\n",          "WARPSPY_ALLOW=Write\n", "WARPSPY_LOG=/",
        "WARPSPY_ON_REPORT=cp \"$1\" /x\n", "/lib/libwarpspy.so\n",
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_contains(variables, expected[i]);
    cr_assert_null(strstr(variables, "WARPSPY_CATCH_FAULTS"));
}

Test(run, the_program_keeps_its_options_and_its_status)
{
    struct job *box = sandbox_create();
    cr_assert_str_eq(cli(42, "run", "sh", "-c", "echo $0 $1; exit 42", "--json", "-h").output,
                     "--json -h\n");
    assert_contains(cli(1, "run", "--", "./no-such-program").errors,
                    "cannot run ./no-such-program");
}

Test(run, a_bad_value_starts_nothing)
{
    static const char *const cases[][2] = {{"--watchdog", "often"},  {"--allow", "all"},
                                           {"--report-limit", "-1"}, {"--break", " "},
                                           {"--break", "a;b.cu:"},   {"--signal", "KILL"}};
    struct job *box = sandbox_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cli_result result = cli(2, "run", cases[i][0], cases[i][1], "echo", "started");
        assert_contains(result.errors, cases[i][0]);
        cr_assert_str_eq(result.output, "");
    }
}

static const char *preloads_after(const char *variable)
{
    const char *const *words = WORDS("env", variable, program, "run", "printenv", "LD_PRELOAD");
    return assert_exit(job_run(sandbox_create(), words), 0).output;
}

Test(run, other_preloads_stay_first_and_an_agent_is_not_added_twice)
{
    assert_contains(preloads_after("LD_PRELOAD=/absent/other.so"), "/absent/other.so:/");
    cr_assert_str_eq(preloads_after("LD_PRELOAD=/absent/libwarpspy.so"), "/absent/libwarpspy.so\n");
}

Test(run, a_copy_finds_its_own_agent_even_under_a_name_with_a_space)
{
    struct job *box = sandbox_create();
    const char *copy = job_path(box, "my tools/bin/warpspy");
    assert_exit(job_run(box, WORDS("install", "-D", program, copy)), 0);
    assert_contains(assert_exit(job_run(box, WORDS(copy, "run", "true")), 1).errors,
                    "cannot find the agent");
    assert_exit(
        job_run(box, WORDS("install", "-D", agent, job_path(box, "my tools/lib/libwarpspy.so"))),
        0);
    assert_contains(job_run(box, WORDS(copy, "run", "cat", "/proc/self/maps")).output,
                    "my tools/lib/libwarpspy.so");
}
