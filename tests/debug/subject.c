#include "tests/debug/subject.h"

#include "ctl/debugger/source.h"
#include "ctl/render/text.h"

static const char *keep_text(struct phrase phrase)
{
    return json_object_get_string(job_keep(json_new_text(phrase.text)));
}

const char *subject_line(const char *marker)
{
    struct phrase comment = text_format("// %s", marker);
    json_each (line, job_keep(source_lines(SUBJECT_SOURCE, 1, INT32_MAX, NULL))) {
        if (strstr(json_text(line, "text", ""), comment.text))
            return text_at(line, "line");
    }
    cr_assert_fail("no line is marked '%s'", marker);
    return NULL;
}

const char *subject_location(const char *marker)
{
    return keep_text(text_format("subject.cu:%s", subject_line(marker)));
}

struct cli_result subject_expect(struct cli_result result)
{
    cr_assert_eq(result.status, 0, "status %d: %s%s", result.status, result.output, result.errors);
    return result;
}

struct job *subject_load(const char *build, const char *allow)
{
    struct job *job = job_start(keep_text(text_format("WARPSPY_ALLOW=%s", allow)));
    job_do(job, "start file=%s/tests/debug/subject%s.cubin", BUILD_ROOT, build);
    return job;
}

void subject_launch(struct job *job)
{
    job_send(job, "launch transform grid=2 block=64 arguments=%s",
             "03000000"
             "0a0000000000003f0000c03f00002040");
}

struct job *subject_stop_at(const char *build, const char *marker)
{
    struct job *job = subject_load(build, "write");
    cli_text(job, "break", subject_location(marker), "--temporary", "--block=1", "--thread=33");
    subject_launch(job);
    assert_at(cli_json(job, "wait"), "reason", "breakpoint");
    return job;
}
