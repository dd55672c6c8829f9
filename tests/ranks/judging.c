#include "tests/ranks/judging.h"

#include <criterion/criterion.h>

#include "ctl/render/job/ranks.h"
#include "ctl/render/report/report.h"
#include "tests/report/printed.h"

struct job job;
json_object *report;

void judging_reset(void)
{
    job_deinit(&job);
    job = (struct job){0};
    json_object_put(TAKE(report));
}

void add_snapshot(const struct snapshot *snapshot)
{
    SCOPED(rank_deinit) struct rank rank = {0};
    cr_assert(report_build_rank(snapshot, REPORT_STANDARD, &rank, NULL) &&
              rank_add_words(&rank, snapshot));
    SCOPED_JSON json_object *sent = rank_encode(&rank);
    struct rank *received = vector_push(&job.ranks);
    cr_assert(rank_decode(sent, received));
    received->file = strdup(text_format("%u.warpspy", snapshot->pid).text);
}

const char *compare(void)
{
    cr_assert(job_compare(&job));
    report = job_report(&job, NULL);
    return printed_by(job_print, report, false);
}

json_object *first(const char *key)
{
    return json_get(json_at(json_get(report, "findings"), 0), key);
}

bool first_is(const char *key, const char *value)
{
    return first(key) && strcmp(json_object_get_string(first(key)), value) == 0;
}

size_t count_causes(void)
{
    size_t causes = 0;
    json_each (finding, json_get(report, "findings"))
        causes += strcmp(json_text(finding, "role", ""), "cause") == 0;
    return causes;
}

void assert_says(const char *text, const char *part)
{
    cr_assert(strstr(text, part), "no \"%s\" in\n%s", part, text);
}
