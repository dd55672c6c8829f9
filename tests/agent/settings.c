/* `run` accepts exactly the values that the agent does. */
#include <stdio.h>

#include "ipc/variables.h"
#include "tests/agent/fixture.h"

static bool is_free_text(enum variable_kind kind)
{
    return kind == VARIABLE_KIND_TEXT || kind == VARIABLE_KIND_PATH || kind == VARIABLE_KIND_LOG;
}

static bool takes_value(const struct variable *variable)
{
    return variable->option && variable->kind != VARIABLE_KIND_ON &&
           variable->kind != VARIABLE_KIND_OFF;
}

Test(settings, run_and_the_agent_agree)
{
    const char *const values[] = {"off", " 90 ", "Write", "usr2", "a;;b", "a,b.cu:"};
    for (size_t index = 0; index < COUNT_OF(values); index++) {
        for (const struct variable *row = variable_table; row < variable_table + VARIABLE_COUNT;
             row++) {
            if (!takes_value(row) || is_free_text(row->kind))
                continue;
            char option[PATH_MAX];
            char variable[PATH_MAX];
            snprintf(option, sizeof option, "--%s=%s", row->option, values[index]);
            snprintf(variable, sizeof variable, "%s=%s", row->name, values[index]);
            job = job_start(variable);
            run("init");
            cr_assert_eq(job_finish(job), 0);
            int status = job_cli(job, "run", option, LINKED_TARGET_PATH, "count queued").status;
            cr_assert_eq(status, strstr(job_log(job), row->name) ? ERROR_USAGE : 0, "%s\n%s",
                         option, job_log(job));
        }
    }
}

Test(settings, run_does_not_make_a_path_of_stderr)
{
    skip_if_sanitized();
    job = job_start();
    cr_assert_str_eq(job_cli(job, "run", "--log", "Stderr", "printenv", "WARPSPY_LOG").output,
                     "Stderr\n");
}
