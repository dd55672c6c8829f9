/* Markers show a stream's progress only every so many calls, and nothing within one kernel. So a
 * stream that has stood still for a period is a suspect, and a look at the GPU decides: at once
 * when only one launch can be meant, else by whether the same blocks are there a period later. */
#include "agent/dump/watchdog.h"

#include "agent/control/debugger.h"
#include "agent/dump/host.h"
#include "agent/dump/report.h"
#include "agent/dump/sighting.h"
#include "agent/dump/signal.h"
#include "agent/gate/gate.h"
#include "agent/gpu/readiness.h"
#include "agent/queue/poller.h"
#include "agent/runtime/log.h"
#include "agent/runtime/wakeup.h"
#include "agent/server/methods.h"
#include "agent/stacks/python.h"
#include "health/health.h"

#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define DUMP_PATIENCE (30 * SECOND)

enum {
    POLLS_A_PERIOD = 10,
    BACKOFF_LIMIT = 16,
};

struct suspect {
    struct stream *stream;
    uint64_t completed;
    struct stream_point end;
};

/* What one poll found. */
struct survey {
    VECTOR(struct suspect) suspects;
    int64_t blocked_since; /* a launch that has not returned for a period; else 0 */
    bool certain;          /* each suspect is at one known call, and nothing else runs */
    bool confirmed;        /* the driver says that some suspect is busy */
    uint64_t completed;    /* over all streams */
};

static int wakeup = -1;
static struct request *overdue; /* a dump that the debugger thread has not finished */

static struct {
    struct survey survey; /* at the last look; no suspects when there is no case */
    struct sighting sighting;
    bool reported;
    int64_t next_look;
    int64_t backoff;
    int64_t quiet_until; /* the GPU was stopped */
} inquiry;

static int64_t poll_interval(void)
{
    return MAXIMUM(MINIMUM(settings.watchdog / POLLS_A_PERIOD, LONGEST_INTERVAL),
                   SHORTEST_INTERVAL);
}

static void take_host_side(const char *trigger, const char *reason, struct snapshot *snapshot)
{
    host_examine(snapshot, trigger, false);
    snapshot->python_stacks = python_stacks();
    snapshot->unavailable = strdup(reason);
}

/* Why attaching unasked would harm the job, or NULL. */
static const char *reason_to_stay_away(void)
{
    for (const struct stream *stream = streams_first(); stream; stream = stream->next) {
        if (stream->completed < stream->ignored_until)
            return "a persistent kernel is running, and work queued after an attach would wait for "
                   "it";
    }
    return gate_attaches() ? NULL : readiness_warning();
}

/* Gives the host's side alone when the GPU cannot be read in time. */
static void take_snapshot(const char *trigger, struct snapshot *snapshot)
{
    if (overdue && overdue->done)
        request_destroy(TAKE(overdue));
    struct request *request = overdue ? NULL : request_create(method_named("dump"), NULL, wakeup);
    if (request) {
        request->trigger = trigger;
        request->deadline = clock_now() + DUMP_PATIENCE;
        int64_t deadline = request->deadline;
        debugger_submit(request);
        while (!request->done && clock_now() < deadline)
            wakeup_wait(wakeup, deadline);
        request->abandoned = true;
        overdue = request;
    }
    if (request && request->done && request->succeeded) {
        *snapshot = request->snapshot;
        request->snapshot = (struct snapshot){0};
        return;
    }
    take_host_side(trigger, "the driver did not answer in time", snapshot);
}

static void report(struct snapshot *snapshot)
{
    health_finish(health_begin(), snapshot);
    free(report_save(snapshot));
}

/* With CUDA_LAUNCH_BLOCKING, the stuck launch never returns, and is never counted. */
static int64_t blocked_launch(int64_t before)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        const char *call = thread->call;
        int64_t since = thread->since;
        if (call && since < before && !thread->held && strstr(call, "Launch"))
            return since;
    }
    return 0;
}

static void take_survey(struct survey *survey)
{
    int64_t now = clock_now();
    int64_t before = now - settings.watchdog - poll_interval();
    survey->blocked_since = blocked_launch(before);
    survey->certain = true;
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        uint64_t completed = stream->completed;
        survey->completed += completed;
        if (!stream_outstanding(stream) || completed < stream->ignored_until)
            continue;
        if (stream->progress > before) {
            survey->certain = false;
            continue;
        }
        uint64_t window = stream->window_launches ? stream->window_launches : stream->launches;
        survey->certain &= window <= stream->completed_launches + 1;
        survey->confirmed |= stream->seen_busy > now - 3 * poll_interval();
        (void)vector_append(&survey->suspects,
                            (struct suspect){stream, completed, stream_end(stream)});
    }
}

/* Whether something that stood still at the last look has not moved since. */
static bool is_same_case(const struct survey *survey)
{
    vector_each (suspect, &inquiry.survey.suspects) {
        if (suspect->stream->completed == suspect->completed && stream_outstanding(suspect->stream))
            return true;
    }
    return survey->blocked_since && survey->blocked_since == inquiry.survey.blocked_since;
}

static void close_case(void)
{
    vector_deinit(&inquiry.survey.suspects);
    inquiry.survey = (struct survey){0};
    sighting_deinit(&inquiry.sighting);
    inquiry.reported = false;
    inquiry.next_look = 0;
    inquiry.backoff = 0;
}

static bool is_stall(const struct survey *survey, const struct sighting *sighting)
{
    bool is_first = inquiry.backoff == 0;
    bool nothing_moved = !is_first && survey->completed == inquiry.survey.completed;
    if (sighting->kernels.count)
        return is_first ? survey->certain && sighting->all_resident && !sighting->moving
                        : sighting_repeats(sighting, &inquiry.sighting);
    /* While a capture is open no stream is asked, so one that has long finished looks the same. */
    if (sighting->moving || sighting->has_ignored || streams_captures ||
        !(survey->confirmed || sighting->has_waits || !sighting->readable))
        return false;
    return is_first ? survey->certain && survey->suspects.count
                    : nothing_moved && !inquiry.sighting.kernels.count;
}

/* A per-thread stream can be asked by its own thread only, but an empty GPU speaks for it. */
static void acquit(const struct survey *survey, const struct sighting *sighting)
{
    bool is_idle = sighting->readable && !sighting->kernels.count && !sighting->moving &&
                   !sighting->has_ignored && !sighting->has_waits && !survey->confirmed;
    vector_each (suspect, &survey->suspects) {
        if (is_idle && suspect->stream->owner)
            stream_reached(suspect->stream, suspect->end);
        if (sighting->moving || (sighting->kernels.count && inquiry.backoff))
            suspect->stream->pace = STREAM_SLOW;
    }
}

/* Takes the survey. */
static void look(struct survey *survey)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    const char *reason = reason_to_stay_away();
    if (reason)
        take_host_side("watchdog", reason, &snapshot);
    else
        take_snapshot("watchdog", &snapshot);
    struct sighting sighting = {0};
    sighting_init(&sighting, &snapshot);
    inquiry.reported = !gate_is_exiting() && is_stall(survey, &sighting);
    if (inquiry.reported) {
        log_message("watchdog: queued work has not moved for over %.3g s",
                    (double)settings.watchdog / SECOND);
        report(&snapshot);
    } else {
        acquit(survey, &sighting);
    }
    /* A job whose kernels outlast the period is not attached to in every period for ever. */
    inquiry.backoff = MINIMUM(inquiry.backoff + 1, BACKOFF_LIMIT);
    inquiry.next_look = clock_now() + inquiry.backoff * settings.watchdog;
    vector_deinit(&inquiry.survey.suspects);
    sighting_deinit(&inquiry.sighting);
    inquiry.survey = *survey;
    inquiry.sighting = sighting;
    *survey = (struct survey){0};
}

static void watch(void)
{
    poller_refresh(clock_now() + poll_interval());
    if (gate_is_stopped())
        inquiry.quiet_until = clock_now() + settings.watchdog;
    struct survey survey = {0};
    take_survey(&survey);
    if (!is_same_case(&survey))
        close_case();
    if ((survey.suspects.count || survey.blocked_since) && !inquiry.reported &&
        clock_now() >= MAXIMUM(inquiry.next_look, inquiry.quiet_until))
        look(&survey);
    vector_deinit(&survey.suspects);
}

static void run(void *unused)
{
    (void)unused;
    while (!gate_is_exiting()) {
        if (signal_take()) {
            SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
            take_snapshot("signal", &snapshot);
            report(&snapshot);
        } else {
            wakeup_wait(wakeup, settings.watchdog ? clock_now() + poll_interval() : NEVER);
        }
        if (settings.watchdog)
            watch();
    }
}

bool watchdog_start(struct error *error)
{
    if (!settings.watchdog && !settings.signal)
        return true;
    if (!wakeup_create(&wakeup, error) || !worker_start("warpspy-watch", run, NULL, error))
        return false;
    signal_listen(wakeup);
    return true;
}
