/* A token on the command line shows nowhere, unless the user asks. */
#include <stdio.h>

#include "tests/agent/fixture.h"

static void check_shown(const char *variable, bool expected)
{
    char token[sizeof "--token=4294967295"];
    snprintf(token, sizeof token, "--token=%d", getpid());
    /* The target reads its input first, and so never comes to the token. */
    job = job_start_program(WORDS(LINKED_TARGET_PATH, "-", token), WORDS(variable));
    run("count queued");
    const char *without_agent = job_cli(job, "ps", "--json").output;
    run("start");
    const char *file = job_path(job, "saved.warpspy");
    const char *page = job_path(job, "page.html");
    const char *const outputs[] = {
        without_agent,
        job_cli(job, "ps", "--json").output,
        job_cli(job, "status", "--json").output,
        job_cli(job, "dump", "--json", "-o", file, "--html", page).output,
        job_run(job, WORDS("grep", "-a", "standin_target_linked", file)).output,
    };
    for (size_t index = 0; index < COUNT_OF(outputs); index++) {
        assert_contains(outputs[index], "standin_target_linked");
        cr_assert_eq(strstr(outputs[index], token) != NULL, expected, "%s", outputs[index]);
    }
    if (!expected)
        cr_assert_eq(job_run(job, WORDS("grep", "-qe", token, file, page)).status, 1);
}

Test(secrets, arguments_are_left_out_unless_asked_for)
{
    check_shown("WARPSPY_KEEP_ARGUMENTS=", false);
    check_shown("WARPSPY_KEEP_ARGUMENTS=on", true);
}

Test(secrets, a_title_does_not_show_in_a_threads_name)
{
    skip_if_sanitized();
    const char *script =
        "perl -e '$0 = qq(up -p token); open F, qq(>$ENV{WARPSPY_DIR}/titled); sleep 600' "
        ">/dev/null & exec \"$0\"";
    job = job_start_program(WORDS("sh", "-c", script, TARGET_PATH), WORDS());
    run("start");
    job_await(job, job_files(job, "titled", NULL) == 1);
    struct cli_result dump = job_cli(job, "dump", "--json");
    kill((pid_t)json_integer(json_at(json_get(dump.json, "children"), 0), "pid", job->pid),
         SIGKILL);
    assert_contains(dump.output, "\"name\":\"up\"");
    cr_assert_null(strstr(dump.output, "token"));
}
