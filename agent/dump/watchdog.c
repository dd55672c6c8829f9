/* Markers show a stream's progress only every so many calls, and nothing within one kernel. So a
 * stream that has stood still for a period is a suspect, and a look at the GPU decides: at once
 * when only one launch can be meant, else by whether the same blocks are there a period later. */
#include "agent/dump/watchdog.h"

#include "agent/control/debugger.h"
#include "agent/dump/assemble.h"
#include "agent/dump/health.h"
#include "agent/dump/report.h"
#include "agent/dump/sighting.h"
#include "agent/dump/signal.h"
#include "agent/gate/gate.h"
#include "agent/gpu/blocked.h"
#include "agent/queue/markers.h"
#include "agent/queue/poller.h"
#include "agent/runtime/descriptor.h"
#include "agent/runtime/log.h"
#include "agent/runtime/wakeup.h"
#include "base/clock.h"

#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define SETTLING_TIME (100 * MILLISECOND) /* for the thread that a signal woke to wait again */
#define DUMP_PATIENCE (30 * SECOND)

enum {
    POLLS_A_PERIOD = 10
};

struct suspect {
    const struct stream *stream;
    uint64_t completed;
};

/* What one poll found. */
struct survey {
    VECTOR(struct suspect) suspects;
    int64_t blocked_since; /* a launch that has not returned for a period; else 0 */
    int64_t since;         /* when the first of those stopped */
    bool certain;          /* each suspect is at one known call, and nothing else runs */
    bool confirmed;        /* some suspect is known to be busy */
    uint64_t completed;    /* over all streams */
};

enum reported {
    REPORTED_NOTHING,
    REPORTED_HOST, /* and the attach rule may yet allow more */
    REPORTED_ALL,
};

static int wakeup = -1;
static struct request *overdue;   /* a dump that the debugger thread has not finished */
static int64_t stopped_at;        /* when a debugger last had the GPU stopped */
static int64_t longest_stalls[2]; /* that ended by themselves, the longer first */

static struct stall {
    struct survey survey; /* at the last look */
    struct sighting sighting;
    unsigned looks;
    int64_t next_look;
    enum reported reported;
} stall;

static int64_t poll_interval(void)
{
    return MAXIMUM(MINIMUM(settings.watchdog / POLLS_A_PERIOD, LONGEST_INTERVAL),
                   SHORTEST_INTERVAL);
}

/* A wait that the job has come through twice is usual for it. */
static int64_t patience(void)
{
    return MAXIMUM(settings.watchdog, 2 * longest_stalls[1]);
}

static bool assemble(struct request *request, struct error *error);
static const struct method for_watchdog = {"watchdog", ALLOW_INSPECT, NEEDS_SNAPSHOT, assemble};
static const struct method for_signal = {"signal", ALLOW_INSPECT, NEEDS_SNAPSHOT, assemble};

static bool assemble(struct request *request, struct error *error)
{
    (void)error;
    snapshot_assemble(&(struct dump_options){.trigger = request->method->name,
                                             .request = request,
                                             .samples = DUMP_DEFAULT_SAMPLES,
                                             .interval = DUMP_DEFAULT_INTERVAL,
                                             .unattended = true,
                                             .known_to_stand = request->method == &for_watchdog},
                      &request->snapshot);
    return true;
}

/* Gives the host's side alone when the debugger thread does not answer in time. */
static void take_snapshot(const struct method *method, struct snapshot *snapshot)
{
    if (overdue && overdue->done)
        request_destroy(TAKE(overdue));
    struct request *request = overdue ? NULL : request_create(method, NULL, wakeup);
    if (request) {
        int64_t deadline = request->deadline = clock_now() + DUMP_PATIENCE;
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
    snapshot_assemble(&(struct dump_options){.trigger = method->name,
                                             .unavailable = "the driver did not answer in time"},
                      snapshot);
}

static void report(struct snapshot *snapshot)
{
    SPARING_STANDARD_DESCRIPTORS;
    health_add(snapshot);
    free(report_save(snapshot));
}

/* With CUDA_LAUNCH_BLOCKING, the stuck launch never returns, and is never counted. */
static int64_t blocked_call(int64_t before)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        int64_t since = thread->record->since;
        if (thread->adds_work && thread->in_driver && !thread->record->held && since < before &&
            thread->admitted < before)
            return since;
    }
    return 0;
}

/* The driver calls a default stream busy for as long as any blocking one is. */
static bool is_ignored(const struct stream *stream)
{
    const struct stream *other =
        stream->record->handle <= DRIVER_STREAM_PER_THREAD ? streams_first() : NULL;
    while (other && !(other->blocking && stream_runs_ignored_kernel(other) &&
                      other->record->context == stream->record->context))
        other = other->next;
    return stream_runs_ignored_kernel(stream) || (other && other->latest > stream->latest);
}

static void take_survey(struct survey *survey)
{
    int64_t now = clock_now();
    int64_t before = now - patience() - poll_interval();
    survey->blocked_since = blocked_call(before);
    survey->since = survey->blocked_since ? survey->blocked_since : now;
    survey->certain = true;
    for (struct stream *stream = streams_first(); stream; stream = stream->next) {
        uint64_t completed = stream->record->completed;
        survey->completed += completed;
        if (!stream_has_work(stream) || is_ignored(stream))
            continue;
        marker_request(stream);
        int64_t progress = stream->record->progress;
        if (progress > before) {
            survey->certain = false;
            continue;
        }
        const struct marker *marker = marker_pending(stream, 0);
        uint64_t window = marker ? marker->launches : stream->launches;
        survey->since = MINIMUM(survey->since, progress);
        survey->certain &= window <= stream->completed_launches + 1;
        survey->confirmed |= stream->record->seen_busy > now - 3 * poll_interval();
        (void)vector_append(&survey->suspects, (struct suspect){stream, completed});
    }
}

/* Whether something that stood still then has not moved since. */
static bool still_stands(const struct survey *then)
{
    vector_each (suspect, &then->suspects) {
        if (suspect->stream->record->completed == suspect->completed)
            return true;
    }
    return then->blocked_since && then->blocked_since == blocked_call(clock_now() - patience());
}

static void end_stall(void)
{
    int64_t length = clock_now() - stall.survey.since;
    if (stall.reported && !gate_is_exiting())
        log_message("watchdog: the work has moved on, after %.3g s", (double)length / SECOND);
    if (stopped_at < stall.survey.since) {
        longest_stalls[1] = MAXIMUM(longest_stalls[1], MINIMUM(longest_stalls[0], length));
        longest_stalls[0] = MAXIMUM(longest_stalls[0], length);
    }
    vector_deinit(&stall.survey.suspects);
    sighting_deinit(&stall.sighting);
    stall = (struct stall){0};
}

static bool is_stuck(const struct survey *survey, const struct sighting *sighting)
{
    bool is_first = !stall.looks;
    if (sighting->kernels.count)
        return stall.sighting.readable
                   ? sighting_repeats(sighting, &stall.sighting)
                   : survey->certain && sighting->all_resident && !sighting->moving;
    /* While a capture is open no stream is asked, so one that has long finished looks the same. */
    if (sighting->moving || sighting->has_ignored || (streams_captures && !survey->confirmed))
        return false;
    if (!sighting->readable)
        return !is_first || survey->certain;
    if (!survey->confirmed && !sighting->has_waits)
        return false;
    return is_first ? survey->certain && survey->suspects.count
                    : survey->completed == stall.survey.completed && !stall.sighting.kernels.count;
}

/* Takes the survey. */
static void look(struct survey *survey)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    take_snapshot(&for_watchdog, &snapshot);
    struct sighting sighting = {0};
    sighting_init(&sighting, &snapshot);
    if (!gate_is_exiting() && still_stands(survey) && is_stuck(survey, &sighting) &&
        (sighting.readable || !stall.reported)) {
        log_message("watchdog: queued work has not moved for over %.3g s",
                    (double)patience() / SECOND);
        report(&snapshot);
        stall.reported = snapshot.look == SNAPSHOT_LOOK_REFUSED ? REPORTED_HOST : REPORTED_ALL;
    }
    /* A kernel that moves on within itself is attached to ever more seldom. */
    int64_t age = clock_now() - survey->since;
    stall.next_look = clock_now() + (stall.sighting.readable ? age : settings.watchdog);
    stall.looks++;
    vector_deinit(&stall.survey.suspects);
    sighting_deinit(&stall.sighting);
    stall.survey = *survey;
    stall.sighting = sighting;
    *survey = (struct survey){0};
}

static bool could_see_more(void)
{
    struct blockage_report threads;
    if (stall.reported != REPORTED_HOST)
        return stall.reported == REPORTED_NOTHING;
    blocked_judge(&threads);
    return threads.blockage == BLOCKAGE_BLOCKED;
}

static void watch(void)
{
    poller_refresh(clock_now() + poll_interval());
    if (gate_is_stopped())
        stopped_at = clock_now();
    if (stall.looks && !still_stands(&stall.survey))
        end_stall();
    struct survey survey = {0};
    take_survey(&survey);
    if ((survey.suspects.count || survey.blocked_since) && clock_now() >= stall.next_look &&
        (!stopped_at || clock_now() >= stopped_at + settings.watchdog) && could_see_more())
        look(&survey);
    vector_deinit(&survey.suspects);
}

static void run(void *unused)
{
    (void)unused;
    while (!gate_is_exiting()) {
        if (signal_take()) {
            clock_sleep(SETTLING_TIME);
            SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
            take_snapshot(&for_signal, &snapshot);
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
