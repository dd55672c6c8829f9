#include <criterion/criterion.h>
#include <string.h>

#include "ctl/render/job/job.h"
#include "ctl/render/report/report.h"
#include "tests/report/printed.h"

static void add_rank(struct job *job, uint32_t rank, enum snapshot_look look)
{
    SCOPED(snapshot_deinit)
    struct snapshot snapshot = {.ranked = true, .rank = rank, .time = 60 * SECOND, .look = look};
    snapshot_note(&snapshot, "Something is left out.");
    if (look != SNAPSHOT_LOOK_IDLE)
        *vector_push(&snapshot.streams) = (struct snapshot_stream){
            .handle = 0x10, .confirmed_busy = true, .moved = look == SNAPSHOT_LOOK_MOVING};
    if (look == SNAPSHOT_LOOK_REFUSED) {
        snapshot.unavailable = strdup("a thread sleeps");
        *vector_push(&snapshot.waits) = (struct snapshot_wait){
            .kind = SNAPSHOT_WAIT_CALLBACK, .stream = 0x10, .running_thread = 9};
    }
    cr_assert(report_build_rank(&snapshot, REPORT_STANDARD, vector_push(&job->ranks), NULL));
}

Test(looks, no_mix_of_ranks_that_were_not_attached_to_gets_a_cause)
{
    for (unsigned mix = 0; mix < 3 * 3 * 3; mix++) {
        SCOPED(job_deinit) struct job job = {0};
        for (unsigned rank = 0, rest = mix; rank < 3; rank++, rest /= 3)
            add_rank(&job, rank, SNAPSHOT_LOOK_MOVING + rest % 3);
        cr_assert(job_compare(&job));
        SCOPED_JSON json_object *report = job_report(&job, NULL);
        const char *text = printed_by(job_print, report, false);
        cr_assert(!strstr(text, "stuck") && !strstr(text, "Cause") && !strstr(text, "unreachable"),
                  "%s", text);
        cr_assert(strstr(text, "Something is left out."), "%s", text);
    }
}
