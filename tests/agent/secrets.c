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
