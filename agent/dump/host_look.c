#include "agent/dump/host_look.h"

#include "agent/gate/gate.h"
#include "agent/queue/markers.h"
#include "agent/queue/poller.h"
#include "base/clock.h"
#include "base/scope.h"

#define SHORTEST_PATIENCE (250 * MILLISECOND)
#define LONGEST_PATIENCE (4 * SECOND)
#define REFRESH_PATIENCE (100 * MILLISECOND)
#define INTERVAL (2 * MILLISECOND)

static void refresh(void)
{
    poller_refresh(clock_now() + REFRESH_PATIENCE);
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (stream_has_work(stream))
            marker_request(stream);
    }
}

void host_look_begin(struct host_look *look)
{
    refresh();
    *look = (struct host_look){.began = clock_now()};
    const struct stream *first = streams_first();
    if (!first || !vector_extend(&look->completed, first->index + 1))
        return;
    for (const struct stream *stream = first; stream; stream = stream->next)
        look->completed.items[stream->index] = stream->record->completed;
}

void host_look_deinit(struct host_look *look)
{
    vector_deinit(&look->completed);
}

static bool has_moved(const struct host_look *look, const struct stream *stream)
{
    bool is_known = stream->index < look->completed.count;
    return stream->record->completed > (is_known ? look->completed.items[stream->index] : 0);
}

/* Work stands still only once it has taken clearly longer than the job has waited before. */
static int64_t patience(void)
{
    int64_t usual = markers_longest_wait() * 3 / 2;
    return MINIMUM(MAXIMUM(usual, SHORTEST_PATIENCE), LONGEST_PATIENCE);
}

struct survey {
    bool has_work;
    bool stands;
    bool is_recent; /* some work has been added or has ended, within the patience */
};

static struct survey take_survey(struct host_look *look)
{
    struct survey survey = {0};
    int64_t recent = clock_now() - patience();
    for (const struct stream *stream = streams_first(); stream; stream = stream->next) {
        bool has_work = stream_has_work(stream);
        bool moved = has_moved(look, stream);
        look->saw_motion |= moved;
        survey.has_work |= has_work;
        survey.is_recent |=
            MAXIMUM(stream->latest, has_work ? stream->noticed : stream->record->progress) > recent;
        survey.stands |= has_work && !moved && MAXIMUM(stream->latest, stream->noticed) <= recent;
    }
    /* Work that a blocking launch, or a call that is not hooked, has queued is in no stream yet. */
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        bool waits = thread_is_with_the_gpu(thread);
        survey.has_work |= waits;
        survey.stands |= waits && !survey.is_recent && !look->saw_motion &&
                         MAXIMUM(thread->record->since, thread->admitted) <= recent;
    }
    return survey;
}

enum motion host_look_watch(struct host_look *look, int64_t deadline)
{
    deadline = MINIMUM(deadline, look->began + patience());
    for (;; refresh()) {
        struct survey survey = take_survey(look);
        if (survey.stands)
            return MOTION_STANDING;
        if (look->saw_motion)
            return MOTION_MOVING;
        bool is_over = clock_now() >= deadline || gate_is_exiting();
        if (is_over || (!survey.has_work && !survey.is_recent))
            return survey.has_work ? MOTION_STANDING : MOTION_IDLE;
        clock_sleep(INTERVAL);
    }
}

enum motion host_look_watch_rest(struct host_look *look, int64_t deadline)
{
    deadline = MINIMUM(deadline, look->began + patience());
    for (;;) {
        refresh();
        struct survey survey = take_survey(look);
        if (look->saw_motion)
            return MOTION_MOVING;
        if (!survey.is_recent || clock_now() >= deadline)
            return survey.has_work ? MOTION_STANDING : MOTION_IDLE;
        clock_sleep(INTERVAL);
    }
}

void host_look_describe(const struct host_look *look, struct snapshot *snapshot)
{
    snapshot->watched = clock_now() - look->began;
    for (const struct stream *stream = streams_first(); stream; stream = stream->next) {
        vector_each (entry, &snapshot->streams) {
            entry->moved |= entry->handle == stream->record->handle &&
                            entry->context == stream->record->context && has_moved(look, stream);
        }
    }
}
