/* Snapshots that were taken without the debugger. */
#include <string.h>

#include "base/clock.h"
#include "ctl/render/report/report.h"
#include "tests/report/printed.h"
#include "tests/support/peer.h"
#include "tests/support/sandbox.h"

#define NOW (1700000000 * SECOND)
#define REASON "thread 4711 (python) sleeps, and could still queue the work"
#define SCOPED_SNAPSHOT SCOPED(snapshot_deinit)

static void add_stream(struct snapshot *snapshot, uint64_t handle, bool moved)
{
    int64_t since = moved ? NOW : NOW - 42 * SECOND;
    *vector_push(&snapshot->streams) = (struct snapshot_stream){
        .handle = handle, .progress = since, .confirmed_busy = true, .moved = moved};
    static const char *const kernels[] = {"earlier", "receive", "later"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        *vector_push(&snapshot->launches) = (struct snapshot_launch){.time = since,
                                                                     .kernel = strdup(kernels[i]),
                                                                     .stream = handle,
                                                                     .grid = {2, 1, 1},
                                                                     .block = {32, 1, 1},
                                                                     .finished = i == 0};
}

static struct snapshot taken(enum snapshot_look look)
{
    struct snapshot snapshot = {.pid = 7, .time = NOW, .look = look, .watched = 20 * MILLISECOND};
    if (look != SNAPSHOT_LOOK_IDLE)
        add_stream(&snapshot, 0x10, look == SNAPSHOT_LOOK_MOVING);
    if (look == SNAPSHOT_LOOK_REFUSED) {
        snapshot.unavailable = strdup(REASON);
        snapshot.releasing_thread = 4711;
    }
    return snapshot;
}

static json_object *report_of(const struct snapshot *snapshot)
{
    return job_keep(report_build(snapshot, REPORT_STANDARD, NULL));
}

static const char *text_of(const struct snapshot *snapshot)
{
    return printed_by(report_print, report_of(snapshot), false);
}

static void assert_blames_nothing(const char *text)
{
    cr_assert(!strstr(text, "stuck") && !strstr(text, "Cause"), "%s", text);
}

Test(looks, a_moving_job_is_progressing_and_its_still_streams_are_named)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = taken(SNAPSHOT_LOOK_MOVING);
    assert_at(report_of(&snapshot), "look", "moving");
    assert_at(report_of(&snapshot), "findings.0.kind", "progressing");
    assert_at(report_of(&snapshot), "findings.0.evidence", "launches");
    assert_contains(text_of(&snapshot), "work is finishing, so the GPU was not touched");
    assert_contains(text_of(&snapshot), "dump --warps");
    add_stream(&snapshot, 0x20, false);
    assert_at(report_of(&snapshot), "findings.0.still_streams.0.stream", "0x20");
    assert_contains(text_of(&snapshot), "0x20 is busy, and has not been seen to move for 42 s");
    assert_blames_nothing(text_of(&snapshot));
}

Test(looks, a_stream_that_has_just_moved_or_only_passes_events_on_is_not_called_still)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = taken(SNAPSHOT_LOOK_MOVING);
    add_stream(&snapshot, 0x20, false);
    add_stream(&snapshot, 0x30, false);
    snapshot.streams.items[1].progress = NOW - 100 * MILLISECOND;
    snapshot.streams.items[2].only_events = true;
    assert_contains(text_of(&snapshot), "work is finishing, so the GPU was not touched");
    cr_assert_eq(json_length(member_at(report_of(&snapshot), "findings.0.still_streams")), 0);
}

Test(looks, an_idle_job_is_idle_and_its_notes_are_shown)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = taken(SNAPSHOT_LOOK_IDLE);
    vector_push(&snapshot.launches)->time = NOW;
    snapshot_note(&snapshot, "The profiler is lost.");
    assert_at(report_of(&snapshot), "findings.0.kind", "idle");
    assert_contains(text_of(&snapshot), "between two steps");
    assert_contains(text_of(&snapshot), "Note: The profiler is lost.");
}

Test(looks, a_refusal_gives_the_host_s_side_and_no_cause)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = taken(SNAPSHOT_LOOK_REFUSED);
    *vector_push(&snapshot.waits) = (struct snapshot_wait){
        .stream = 0x10, .address = 0x700, .width = 4, .wanted = 1, .current_known = true};
    *vector_push(&snapshot.calls) =
        (struct snapshot_call){.thread = 8, .call = strdup("cuCtxSynchronize"), .since = NOW};
    assert_at(report_of(&snapshot), "releasing_thread", "4711");
    assert_at(report_of(&snapshot), "findings.0.kind", "unknown");
    assert_at(report_of(&snapshot), "findings.1.role", "state");
    const char *text = text_of(&snapshot);
    assert_contains(text, "for 42 s, and it is not safe to attach: " REASON);
    assert_contains(text, "receive<<<2,32>>> may be running");
    assert_contains(text, "stream 0x10 may be waiting for the word at 0x700");
    assert_contains(text, "thread 8 has been in cuCtxSynchronize");
    assert_contains(text, "--force` attaches anyway, and can deadlock");
    assert_blames_nothing(text);
}

Test(looks, a_refusal_names_a_running_host_function_unless_its_stream_moves)
{
    SCOPED_SNAPSHOT struct snapshot snapshot = taken(SNAPSHOT_LOOK_REFUSED);
    *vector_push(&snapshot.waits) = (struct snapshot_wait){
        .kind = SNAPSHOT_WAIT_CALLBACK, .stream = 0x10, .running_thread = 9, .symbol = strdup("f")};
    assert_at(report_of(&snapshot), "findings.0.function", "f");
    assert_contains(text_of(&snapshot), "--force");
    cr_assert_null(strstr(text_of(&snapshot), "stuck"));
    snapshot.streams.items->moved = true;
    assert_at(report_of(&snapshot), "findings.0.kind", "progressing");
    assert_blames_nothing(text_of(&snapshot));
}
