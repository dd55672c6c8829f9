#include "agent/hooks/submission.h"

#include "agent/gate/gate.h"
#include "agent/queue/markers.h"
#include "agent/queue/pacing.h"
#include "agent/queue/poller.h"
#include "base/clock.h"
#include "base/scope.h"

/* Less than any call of the driver takes, and enough to show in a time's JSON. */
#define HANDOVER (MICROSECOND / 2)

bool submission_begin(struct call *call, word handle, struct submission *submission)
{
    if (stream_is_capturing(handle))
        return false;
    struct thread *thread = call->thread;
    const struct work *work = &submission->work;
    struct stream *stream = submission->stream = stream_find(thread, handle, true);
    store_note(&thread->record->stream, handle);
    store_note(&thread->stream, stream ? store_offset(stream->record) : 0);
    store_note(&thread->adds_work, true);
    /* Times put the history in order, and a coarse one may lie before another thread's call. */
    if (stream && SELDOM(thread->record->since <= stream->latest))
        store_note(&thread->record->since, stream->latest + HANDOVER);

    bool marks = stream && SELDOM(marker_is_due(stream, work));
    if (marks || (stream && SELDOM(stream->ends_in_host || stream->nearly_full)))
        pacing_admit(thread, stream, work);
    if (work->launches && gate_before_launch())
        thread->admitted = clock_now();
    call_enter_driver(call);
    if (marks)
        marker_place_before(stream, work, thread->record->since);
    return true;
}

int submission_end(struct call *call, struct submission *submission)
{
    struct thread *thread = call->thread;
    int result = call_invoke(call);
    if (submission->work.launches)
        gate_after_launch();
    if (SELDOM(result != DRIVER_SUCCESS))
        submission->stream = NULL;
    else if (SELDOM(!submission->stream))
        streams_note_unknown();
    else
        submission->position =
            stream_count(submission->stream, &submission->work, thread->record->since);
    if (submission->work.launches && submission->stream && submission->stream->launch_word)
        marker_place_after_launch(submission->stream, submission->position);
    if (!submission->work.only_orders) {
        store_note(&thread->has_queued, true);
        poller_check_barrier();
    }
    store_note(&thread->in_driver, false);
    return result;
}

int submit(struct call *call, struct submission *submission)
{
    return submission_begin(call, call_stream(call), submission) ? submission_end(call, submission)
                                                                 : call_forward(call);
}
