/* Each recording gets the verdict that its example is known to deserve. */
#include <criterion/criterion.h>
#include <glob.h>
#include <string.h>

#include "tests/support/peer.h"

Test(verdicts, each_recording_gets_its_own)
{
    SCOPED_JSON json_object *verdicts = json_object_from_file(RECORDINGS "/verdicts.json");
    SCOPED(globfree) glob_t recordings = {0};
    cr_assert(verdicts && glob(RECORDINGS "/*.warpspy", 0, NULL, &recordings) == 0);
    cr_assert_eq((size_t)json_object_object_length(verdicts), recordings.gl_pathc,
                 "a recording has no line in verdicts.json");
    struct job *job = job_start("LD_PRELOAD=");
    json_object_object_foreach (verdicts, name, expected) {
        SCOPED(buffer_deinit) struct buffer path = {0};
        buffer_printf(&path, RECORDINGS "/%s.warpspy", name);
        json_object *report = job_cli(job, "show", "--json", path.data).json;
        json_object *finding = member_at(report, "findings.0");
        json_object_object_foreach (expected, field, value) {
            cr_expect(json_object_equal(json_get(finding, field), value), "%s: %s is %s", name,
                      field, text_at(finding, field));
        }
        size_t causes = 0;
        json_each (other, json_get(report, "findings"))
            causes += strcmp(text_at(other, "role"), "cause") == 0;
        cr_expect_leq(causes, 1, "%s", name);
        if (member_at(report, "groups.0"))
            cr_expect_eq(strstr(text_at(report, "groups"), "\"line\"") == NULL,
                         strchr(name, '-') != NULL, "%s: lines are only for -lineinfo", name);
    }
}

Test(verdicts, warps_that_take_the_word_from_their_block_wait_for_no_other)
{
    struct job *job = job_start("LD_PRELOAD=");
    json_object *report = job_cli(job, "show", "--json", RECORDINGS "/spin_compiled.warpspy").json;
    assert_at(report, "findings.1.kind", "barrier-wait");
    cr_assert_eq(json_length(json_get(report, "findings")), 2);
    cr_assert_eq(json_length(member_at(report, "findings.0.also_polls")), 1);
}

/* The culprits and their lines are where the jobs' scripts put the bugs. */
Test(verdicts, each_recorded_job_gets_its_rank_and_line)
{
    static const char *const jobs[][4] = {
        {"ddp_input", "straggler", "[1]", "112"},
        {"ddp_kernel", "straggler", "[1]", "23"},
        {"fsdp_branch", "collective-mismatch", "[2]", "99"},
        {"gloo", "straggler", "[2]", "156"},
        {"graph", "straggler", "[1]", "194"},
        {"graph-healthy", "progressing", "[0,1,2]", "null"},
        {"pipeline", "straggler", "[2]", "24"},
    };
    struct job *job = job_start("LD_PRELOAD=");
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        SCOPED(buffer_deinit) struct buffer path = {0};
        buffer_printf(&path, RECORDINGS "/jobs/%s", jobs[i][0]);
        json_object *report = job_cli(job, "show", "--json", path.data).json;
        assert_at(report, "findings.0.kind", jobs[i][1]);
        assert_at(report, "findings.0.ranks", jobs[i][2]);
        assert_at(report, "findings.0.site.line", jobs[i][3]);
        cr_assert_eq(json_length(json_get(report, "findings")), 1, "%s", jobs[i][0]);
    }
}

Test(verdicts, a_rank_in_a_brief_spin_is_not_called_stuck)
{
    struct job *job = job_start("LD_PRELOAD=");
    json_object *report = job_cli(job, "show", "--json", RECORDINGS "/jobs/ddp_kernel").json;
    assert_at(report, "states.0.summary", "waiting in await_sequence (spin-wait)");
}
