#include "agent/dump/sampling.h"

#include "agent/control/examine.h"
#include "agent/dump/waits.h"
#include "agent/gpu/capture.h"
#include "agent/gpu/faults.h"
#include "agent/queue/poller.h"
#include "agent/record/history.h"
#include "base/clock.h"

#define REFRESH_PATIENCE (100 * MILLISECOND)
#define RETAKE_INTERVAL (5 * MILLISECOND)
#define RETAKE_PATIENCE (300 * MILLISECOND)

enum {
    RETAKE_LIMIT = 3,
    STUCK_PLACES = 16,
};

static bool is_frozen(struct session *session)
{
    return session->stopped || faults_pending(session);
}

/* The program's synchronizations are served meanwhile, or a healthy loop would stand still. */
void sampling_let_run(const struct request *request, int64_t interval)
{
    struct session *session = request->session;
    session_resume(session);
    int64_t until = MINIMUM(clock_now() + interval, request->deadline);
    while (clock_now() < until && !session->halted && !request_is_late(request)) {
        session_await_events(session, MINIMUM(until, examine_check_due(session)));
        if (clock_now() < examine_check_due(session))
            continue;
        examine_check(session);
        if (is_frozen(session) || session->broken)
            return;
        session_resume(session);
    }
}

static bool has_work(const struct snapshot *snapshot)
{
    return snapshot->streams.count || clock_to_wall(history_totals().last) > snapshot->time;
}

/* A graph's node may have been passed long ago. */
static bool has_queued_wait(const struct snapshot *snapshot)
{
    vector_each (wait, &snapshot->waits)
        if (!wait->in_graph)
            return true;
    return false;
}

/* Warps that are stuck are at a few places. Those at many have merely not had their turn. */
static bool has_not_run(const gpu_warps *warps, const struct snapshot *snapshot)
{
    const struct snapshot_sample *sample = snapshot->samples.items;
    if (snapshot->samples.count != 1 || sample->warps.count != warps->count)
        return false;
    uint64_t places = 0;
    for (size_t i = 0; i < warps->count; i++) {
        uint64_t pc = gpu_warp_pc(&warps->items[i]);
        if (pc != sample->warps.items[i].pc)
            return false;
        places |= UINT64_C(1) << pc / GPU_INSTRUCTION_SIZE % 64;
    }
    return __builtin_popcountll(places) > STUCK_PLACES;
}

/* A suspension can fall between two kernels, or into another process's turn on the GPU. */
static bool may_have_missed_work(struct session *session, const struct snapshot *snapshot)
{
    const gpu_warps *warps = session_warps(session, NULL);
    if (!warps || warps->count)
        return warps && has_not_run(warps, snapshot);
    return (snapshot->kernels.count || !has_queued_wait(snapshot)) && has_work(snapshot);
}

static bool suspend_for_sample(const struct request *request, const struct snapshot *snapshot,
                               struct error *error)
{
    struct session *session = request->session;
    int64_t deadline = clock_now() + RETAKE_PATIENCE;
    for (unsigned retakes = 0;; retakes++) {
        bool suspended = session_suspend(session, error);
        examine_suspension(session);
        if (!suspended || is_frozen(session) || session->broken || session->unresponsive ||
            retakes == RETAKE_LIMIT || (retakes && clock_now() > deadline) ||
            request_is_late(request) || !may_have_missed_work(session, snapshot))
            return suspended;
        sampling_let_run(request, RETAKE_INTERVAL);
    }
}

static void take_samples(const struct request *request, struct capture *capture, uint32_t samples,
                         int64_t interval)
{
    struct session *session = request->session;
    for (uint32_t i = 0; i < samples; i++) {
        int64_t ran = 0;
        if (i) {
            session_resume(session);
            int64_t resumed = clock_now();
            sampling_let_run(request, interval);
            ran = clock_now() - resumed;
            if (ran < interval && request_is_late(request))
                snapshot_note(capture->snapshot,
                              "The timeout cut the interval between samples short.");
        }
        struct error error;
        bool suspended = suspend_for_sample(request, capture->snapshot, &error);
        bool frozen = is_frozen(session);
        if (!suspended || !capture_sample(capture, frozen, &error)) {
            capture_fail(capture, &error);
            return;
        }
        capture->snapshot->samples.items[capture->snapshot->samples.count - 1].ran = ran;
        /* Each further suspension would hold the job up for as long. */
        if (session->unresponsive)
            snapshot_note(capture->snapshot,
                          "The driver timed out waiting for the GPU, as it can once another "
                          "debugger has used the same one. Warps may be missing, and every dump "
                          "of this process may hold it up for many seconds.");
        if (frozen || session->broken || session->unresponsive)
            return;
        if (i + 1 < samples && request_is_late(request)) {
            snapshot_note(capture->snapshot, "Time ran out after sample %u of %u.", i + 1, samples);
            return;
        }
    }
}

/* Work that no sample caught would otherwise read as stuck, or as none. */
static void recheck_host(struct session *session, struct snapshot *snapshot)
{
    if (snapshot->kernels.count || is_frozen(session) || !has_work(snapshot))
        return;
    session_resume(session);
    int64_t began = clock_now();
    poller_refresh(began + REFRESH_PATIENCE);
    vector_deinit(&snapshot->streams);
    record_describe_streams(store_view(), began, snapshot);
    waits_describe_streams(snapshot);
    history_describe_progress(snapshot);
}

/* An empty sample after one with warps shows that their kernel has ended only if its stream agrees.
 */
static void recheck_streams(struct session *session, struct snapshot *snapshot)
{
    size_t count = snapshot->samples.count;
    if (count < 2 || !snapshot->kernels.count || snapshot->samples.items[count - 1].warps.count ||
        is_frozen(session))
        return;
    session_resume(session);
    poller_refresh(clock_now() + REFRESH_PATIENCE);
    const struct record *record = store_view();
    vector_each (entry, &snapshot->streams) {
        const struct record_stream *stream = record_at(record, entry->id, sizeof *stream);
        entry->moved = stream && (stream->submitted - stream->completed != entry->unfinished ||
                                  clock_to_wall(stream->progress) > snapshot->time);
    }
}

static void note_hidden_contexts(struct session *session, struct snapshot *snapshot)
{
    if (!snapshot->kernels.count && snapshot->streams.count &&
        session->contexts.count > (size_t)__builtin_popcountll(session_devices(session)))
        snapshot_note(snapshot, "The program has several contexts on one GPU, and the driver may "
                                "show the warps of only one.");
}

void sampling_take(const struct request *request, uint32_t samples, int64_t interval,
                   bool stacks_only, struct snapshot *snapshot)
{
    SCOPED(capture_finish)
    struct capture capture = {request->session, snapshot, .evidence = !stacks_only};
    if (!request->abandoned)
        take_samples(request, &capture, samples, interval);
    recheck_host(request->session, snapshot);
    recheck_streams(request->session, snapshot);
    note_hidden_contexts(request->session, snapshot);
}

void sampling_take_one(struct session *session, struct snapshot *snapshot)
{
    SCOPED(capture_finish) struct capture capture = {session, snapshot, .evidence = true};
    struct error error;
    if (!capture_sample(&capture, true, &error))
        capture_fail(&capture, &error);
}
